#include "train/curves.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "options/values.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr const char* kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
main { display: grid; gap: 1.5em; grid-template-columns: repeat(auto-fill, minmax(min(26em, 100%), 1fr)) }
body { margin: 2em } h1 { font-size: 1.4em; overflow-wrap: anywhere } h2 { font-size: 1.1em; margin: 0 }
figure { margin: 0; display: grid; align-content: space-between }
text { font-size: 12px; fill: currentColor } line { stroke: #8884 }
polyline { fill: none; stroke: #2a7de1; stroke-width: 1.5 } circle { fill: #2a7de1 }
</style>
)";

std::string asHtmlText(std::string text) {
  for (const auto& [character, entity] : {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}})
    text = replaced(std::move(text), character, entity);
  return text;
}

/// A range from one round number to another, drawn from `start` to `end`.
struct Axis {
  Axis(double least, double most, double from, double to) : start(from), end(to) {
    const double span = std::max({most - least, std::abs(most) * 1e-3, 1e-30});
    step = std::pow(10, std::floor(std::log10(span / 2)));
    step *= span / step > 12 ? 5 : span / step > 6 ? 2 : 1;
    low = std::floor(least / step) * step;
    steps = std::max(1, static_cast<int>(std::ceil((most - low) / step)));
  }
  double tick(int i) const { return low + i * step; }
  double placeOf(double value) const {
    return start + (value - low) / (steps * step) * (end - start);
  }

  double start, end, low, step;
  int steps;
};

struct Caption {
  /// How the name of its curve starts. The first that fits counts.
  std::string_view name;
  std::string_view title, meaning;
};

constexpr Caption kCaptions[] = {
    {"Training cost", "Loss on the training text",
     "How much the training text surprises the model. Lower is better."},
    {"Validation chrf", "Translation quality (chrF)",
     "How well its translations of the validation text match the references' letters, from 0 to "
     "100. Higher is better."},
    {"Validation bleu", "Translation quality (BLEU)",
     "How well its translations of the validation text match the references' words, from 0 to 100. "
     "Higher is better."},
    {"Validation translation", "Your script's score", "Higher is better."},
    {"Validation valid-script", "Your script's score", "Higher is better."},
    {"Validation", "Loss on the validation text",
     "Lower is better. If it rises while the training loss falls, the model is learning its text "
     "by heart."},
    {"Gradient norm", "Size of the corrections",
     "It should stay level or fall. A sudden rise can mean that the learning rate is too high."},
    {"Learning rate", "Size of the steps", "How far each update moves the weights."},
    {"Words a second", "Speed", "How much of the target text is trained on in a second."},
    {"", "Curve", ""},
};

const Caption* captionOf(const Curves::Curve& curve) {
  return std::ranges::find_if(
      kCaptions, [&](const Caption& caption) { return curve.name.starts_with(caption.name); });
}

std::string figureOf(const Curves::Curve& curve) {
  const auto [least, most] =
      std::ranges::minmax(curve.points, {}, &std::pair<double, double>::second);
  const auto [lastUpdate, lastValue] = curve.points.back();
  const Axis x(0, std::max(lastUpdate, 4.0), 64, 456);
  const double margin = least.second == most.second ? std::abs(most.second) / 2 : 0;
  const Axis y(least.second - margin, most.second + margin, 230, 10);
  std::string html = fmt::format(
      "<figure><figcaption><h2>{}</h2>{}<br><b>{}</b>: {:.5g} at update {:.0f} (lowest {:.5g}, "
      "highest "
      "{:.5g})</figcaption>\n"
      R"(<svg viewBox="0 0 490 274" role="img">)"
      R"(<text x="260" y="268" text-anchor="middle">updates</text>)",
      captionOf(curve)->title, captionOf(curve)->meaning, asHtmlText(curve.name), lastValue,
      lastUpdate, least.second, most.second);
  for (int i = 0; i <= y.steps; ++i) {
    html += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                        R"(<text x="58" y="{2:.1f}" dy="4" text-anchor="end">{3:.5g}</text>)",
                        x.start, x.end, y.placeOf(y.tick(i)), y.tick(i));
  }
  for (int i = 0; i <= x.steps; ++i) {
    html += fmt::format(R"(<text x="{:.1f}" y="248" text-anchor="middle">{:.0f}</text>)",
                        x.placeOf(x.tick(i)), x.tick(i));
  }
  html += "\n<polyline points=\"";
  for (const auto& [updates, value] : curve.points)
    html += fmt::format("{:.1f},{:.1f} ", x.placeOf(updates), y.placeOf(value));
  return html + fmt::format("\"/><circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"/></svg></figure>\n",
                            x.placeOf(lastUpdate), y.placeOf(lastValue));
}

}  // namespace

void Curves::add(const std::string& name, uint64_t updates, double value) {
  constexpr size_t kMostPoints = 2000;
  if (!(std::abs(value) < 1e100)) return;
  auto curve = std::ranges::find(curves_, name, &Curve::name);
  if (curve == curves_.end()) curve = curves_.insert(curve, {name});
  auto& points = curve->points;
  points.emplace_back(updates, value);
  if (points.size() <= kMostPoints) return;
  // The point with the closest neighbours goes, which keeps them evenly spread.
  const auto gapAround = [&](size_t i) { return points[i + 1].first - points[i - 1].first; };
  size_t densest = 1;
  for (size_t i = 2; i + 1 < points.size(); ++i)
    densest = gapAround(i) < gapAround(densest) ? i : densest;
  points.erase(points.begin() + static_cast<std::ptrdiff_t>(densest));
}

std::string Curves::toText() const {
  std::string text;
  for (const auto& [name, points] : curves_) {
    for (const auto& [updates, value] : points)
      text += fmt::format("{}\t{:.0f}\t{:.9g}\n", name, updates, value);
  }
  return text;
}

void Curves::read(const std::string& text) {
  for (const std::string_view line : splitAt(text, '\n')) {
    const std::vector<std::string_view> fields = splitAt(trimmed(line), '\t');
    const double updates = fields.size() == 3 ? parseNumber(fields[1]).value_or(-1) : -1;
    if (updates >= 0 && updates < 1e18)
      add(std::string(fields[0]), static_cast<uint64_t>(updates),
          parseNumber(fields[2]).value_or(NAN));
  }
}

std::string Curves::page(const std::string& title) const {
  std::string html =
      kPageStart + fmt::format("<title>{0}</title>\n<h1>{0}</h1>\n<main>\n", asHtmlText(title));
  std::vector<Curve> inOrder = curves_;
  std::ranges::stable_sort(inOrder, {}, captionOf);
  for (const Curve& curve : inOrder) html += figureOf(curve);
  if (curves_.empty()) html += "<p>The log has no figures yet; see <code>--disp-freq</code>.</p>\n";
  return html + "</main>\n</html>\n";
}

}  // namespace weft::nmt
