// Drawing a graph in the DOT language.
#include <iomanip>
#include <sstream>

#include "graph/node_handle.h"
#include "graph/state.h"

namespace weft {
namespace {

using Handle = Chainable<Tensor>;

std::string escapeHtml(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      // Graphviz would read an escape such as \N into a backslash, even as an entity.
      case '\\':
        escaped += "\\\\";
        break;
      // XML has no way to write most control characters.
      default:
        escaped += c >= 0 && c < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

std::string keyOf(const ir::Node& node) {
  return formatMessage("\"{}\"", static_cast<const void*>(&node));
}

}  // namespace

const std::string Handle::label() {
  const std::string named = name() == "none" ? "" : "<br/>\"" + escapeHtml(name()) + '"';
  return formatMessage("<{}{} ({}/{})>", escapeHtml(type()), named, getId(), trainable());
}

const std::string Handle::form() {
  const ir::Op op = detail::NodeAccess::core(*this).op;
  if (op == ir::Op::Param) return "hexagon";
  return op == ir::Op::Constant ? "diamond" : "box";
}

const std::string Handle::color() {
  const ir::Node& node = detail::NodeAccess::core(*this);
  if (node.isAlias()) return "grey";
  switch (node.op) {
    case ir::Op::Param:
      return "orangered";
    case ir::Op::Constant:
      return "white";
    case ir::Op::Pointwise:
    case ir::Op::Compare:
    case ir::Op::Cast:
      return "yellow";
    default:
      return "orange";
  }
}

std::string Handle::graphviz() {
  const ir::Node& node = detail::NodeAccess::core(*this);
  std::ostringstream dot;
  dot << keyOf(node) << " [shape=" << std::quoted(form()) << ", label=" << label()
      << ", style=\"filled\", penwidth=" << (node.checkpoint ? 3 : 1)
      << ", fillcolor=" << std::quoted(color()) << "];\n";
  for (const ir::Node* input : node.inputs())
    dot << keyOf(*input) << " -> " << keyOf(node) << ";\n";
  if (const Ptr<std::list<Expr>> subtape = getSubtape()) {
    for (const Expr& step : *subtape) {
      dot << keyOf(usableCore("graphviz", step)) << " -> " << keyOf(node) << " [style=dotted];\n";
    }
  }
  return dot.str();
}

std::string ExpressionGraph::graphviz() {
  std::string dot = "digraph ExpressionGraph {\nrankdir=LR\n";
  const std::vector<ir::Ref>& nodes = state_->tape.pending;
  for (size_t i = nodes.size(); i-- > 0;) dot += exprOf(*nodes[i])->graphviz();
  return dot + "}\n";
}

void ExpressionGraph::graphviz(const std::string& file) { io::writeFile(file, graphviz()); }

}  // namespace weft
