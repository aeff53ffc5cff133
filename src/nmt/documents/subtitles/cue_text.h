#pragma once

#include <span>
#include <string_view>

#include "documents/lined_document.h"

namespace weft::nmt {

enum class SubtitleFormat { srt, vtt };

/// Adds the lines of a cue's text, none of them blank, as one segment.
void addCueText(LinedDocument& document, std::span<const std::string_view> lines,
                SubtitleFormat format);

}  // namespace weft::nmt
