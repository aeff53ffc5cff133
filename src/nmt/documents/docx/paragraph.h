#pragma once

#include "documents/xml/tree.h"

namespace weft::nmt {

/// Makes one segment of a paragraph, whose runs are written anew for its translation. The usual
/// formatting is the base, and any other is a pair.
void translateWordParagraph(SplicedDocument& document, const XmlNode& paragraph);

}  // namespace weft::nmt
