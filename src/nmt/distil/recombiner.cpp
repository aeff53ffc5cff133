#include "distil/recombiner.h"

#include <algorithm>
#include <cmath>

#include "prose/words.h"

namespace weft::nmt {

Recombiner::Recombiner(const std::vector<std::string>& sentences) {
  std::unordered_map<std::string_view, Token> ids;
  for (const std::string_view sentence : sentences) {
    const auto number = static_cast<uint32_t>(sentences_.size());
    std::vector<Token>& tokens = sentences_.emplace_back();
    size_t done = 0;
    for (const Span word : wordsIn(sentence)) {
      const std::string_view text = sentence.substr(done, word.end - done);
      done = word.end;
      const auto [entry, isNew] = ids.try_emplace(text, texts_.size());
      if (isNew) texts_.push_back(text);
      placesOfToken_.resize(texts_.size());
      placesOfToken_[entry->second].push_back({number, static_cast<uint32_t>(tokens.size())});
      tokens.push_back(entry->second);
    }
    for (uint32_t i = 1; i + 1 < tokens.size(); ++i) {
      placesOfBigram_[keyOf(tokens[i - 1], tokens[i])].push_back({number, i});
      tokensBetween_[keyOf(tokens[i - 1], tokens[i + 1])].push_back(tokens[i]);
    }
  }
  for (auto& [key, tokens] : tokensBetween_) {
    std::ranges::sort(tokens);
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  }
}

// Of a few joints, the one that lies at the most similar share of both sentences is taken, as the
// two parts then most often make a whole.
size_t Recombiner::exchangePart(std::vector<Token>& tokens, size_t kept) {
  constexpr size_t kTries = 6;
  const auto shareOf = [](size_t position, size_t length) {
    return static_cast<double>(position) / static_cast<double>(length);
  };
  double least = 1;
  size_t joint = 0;
  Place donor{};
  for (size_t tries = 0; tries < kTries; ++tries) {
    const size_t i = 1 + drawBelow(tokens.size() - 2);
    const std::vector<Place>& places = placesOfBigram_.at(keyOf(tokens[i - 1], tokens[i]));
    const Place place = places[drawBelow(places.size())];
    const std::vector<Token>& other = sentences_[place.sentence];
    const double distance =
        std::abs(shareOf(i, tokens.size()) - shareOf(place.position, other.size()));
    if (other == tokens || distance >= least) continue;
    least = distance;
    joint = i;
    donor = place;
  }
  if (joint == 0) return kept;
  const std::vector<Token>& other = sentences_[donor.sentence];
  if (kept <= joint) {
    tokens.resize(joint);
    tokens.insert(tokens.end(), other.begin() + donor.position, other.end());
    return kept;
  }
  tokens.erase(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(joint));
  tokens.insert(tokens.begin(), other.begin(), other.begin() + donor.position);
  return kept - joint + donor.position;
}

// The place with the most choices is that of a noun, a verb or an adjective.
void Recombiner::exchangeWord(std::vector<Token>& tokens, size_t kept) {
  constexpr size_t kTries = 3;
  const std::vector<Token>* choices = nullptr;
  size_t position = 0;
  for (size_t tries = 0; tries < kTries; ++tries) {
    const size_t i = 1 + drawBelow(tokens.size() - 2);
    const auto own = tokensBetween_.find(keyOf(tokens[i - 1], tokens[i + 1]));
    if (i == kept || own == tokensBetween_.end()) continue;
    if (choices && choices->size() >= own->second.size()) continue;
    choices = &own->second;
    position = i;
  }
  if (choices) tokens[position] = (*choices)[drawBelow(choices->size())];
}

// Each is built around a word, and a rare word is drawn as often as a frequent one. Rare words are
// what a student gets wrong, so they need the examples.
std::string Recombiner::draw() {
  if (placesOfToken_.empty()) return {};
  const std::vector<Place>& places = placesOfToken_[drawBelow(placesOfToken_.size())];
  const Place place = places[drawBelow(places.size())];
  std::vector<Token> tokens = sentences_[place.sentence];
  if (tokens.size() > 2) exchangeWord(tokens, exchangePart(tokens, place.position));
  std::string text;
  for (const Token token : tokens) text += texts_[token];
  return text;
}

}  // namespace weft::nmt
