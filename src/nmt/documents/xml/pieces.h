// What XML and XLIFF do alike with the content of an element.
#pragma once

#include <vector>

#include "documents/markup_runs.h"
#include "documents/xml/tree.h"

namespace weft::nmt {

/// The piece for a node that is not an element.
MarkupPiece xmlLeafPiece(const XmlNode& node, bool preservesSpace);

/// The CDATA section that is all the element's content, if a translation can go inside it.
const XmlNode* soleCdataOf(const XmlFile& file, const XmlNode& element);

/// The inside of such a section. It mostly exists to hold HTML, so tags in it become marks.
std::vector<MarkupPiece> cdataPiecesOf(const XmlFile& file, const XmlNode& cdata,
                                       bool preservesSpace);

}  // namespace weft::nmt
