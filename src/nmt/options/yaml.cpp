#include "options/yaml.h"

#include <yaml-cpp/depthguard.h>

#include <algorithm>
#include <set>

#include "text/line_reader.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 20;

// The library would read the first document and say nothing of the rest.
void requireOneDocument(const std::string& text, const YAML::Node& root,
                        const std::string& origin) {
  const size_t divider = root.IsMap() ? text.find("\n---", root.Mark().pos) : std::string::npos;
  if (divider == std::string::npos) return;
  if (!YAML::Load(text.substr(divider)).IsNull())
    throwError("{}: more than one YAML document", origin);
}

}  // namespace

YAML::Node parseMapping(const std::string& text, const std::string& origin) {
  if (text.size() > kMaxBytes) throwError("{}: more than {} bytes of YAML", origin, kMaxBytes);
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() && !root.IsNull()) throwError("{}: expected lines of 'key: value'", origin);
    requireOneDocument(text, root, origin);
    return root;
  } catch (const YAML::DeepRecursion& error) {
    throwError("{}:{}: the YAML is nested too deeply", origin, error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    throwError("{}:{}: not valid YAML: {}", origin, error.mark.line + 1, error.msg);
  }
}

std::string readYamlText(const std::string& file) { return readText(file, kMaxBytes); }
YAML::Node readMapping(const std::string& file) { return parseMapping(readYamlText(file), file); }

void forEachEntry(const YAML::Node& mapping, const std::string& origin,
                  const std::function<void(const std::string&, const YAML::Node&)>& use) {
  std::set<std::string> seen;
  for (const auto& entry : mapping) {
    const std::string& key = entry.first.Scalar();
    try {
      if (!seen.insert(key).second) throwError("'{}' is given twice", key);
      use(key, entry.second);
    } catch (const Error& error) {
      throwError("{}:{}: {}", origin, entry.first.Mark().line + 1, error.what());
    } catch (const YAML::Exception&) {
      throwError("{}:{}: '{}' has the wrong kind of value", origin, entry.first.Mark().line + 1,
                 key);
    }
  }
}

std::vector<std::string> scalarsOf(const std::string& key, const YAML::Node& node) {
  if (node.IsScalar()) return {node.Scalar()};
  std::vector<std::string> values;
  for (const auto& entry : node) {
    if (node.IsMap() || !entry.IsScalar()) throwError("'{}' takes a value or a flat list", key);
    values.push_back(entry.Scalar());
  }
  return values;
}

std::string emitInline(const Settings& settings) {
  YAML::Emitter out;
  out << YAML::Flow << settings;
  return out.c_str();
}

std::string emitOptions(const Options& options, const std::function<bool(const Flag&)>& wanted) {
  std::vector<const Flag*> flags;
  for (const Flag& flag : allFlags()) {
    const bool kept =
        flag.role == Role::setting || flag.role == Role::carried || flag.role == Role::architecture;
    if (kept && (flag.commands & bitOf(options.command())) != 0 && wanted(flag)) {
      flags.push_back(&flag);
    }
  }
  std::ranges::sort(flags, {}, &Flag::name);

  YAML::Emitter out;
  out << YAML::BeginMap;
  for (const Flag* flag : flags) {
    const std::string name(flag->name);
    out << YAML::Key << name << YAML::Value;
    if (flag->domain.list) {
      out << YAML::Flow << options.getList<std::string>(name);
    } else {
      out << options.get<std::string>(name);
    }
  }
  out << YAML::EndMap;
  return std::string(out.c_str()) + '\n';
}

}  // namespace weft::nmt
