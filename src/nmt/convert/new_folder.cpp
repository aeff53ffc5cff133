#include "convert/new_folder.h"

#include <filesystem>

#include "text/files.h"
#include "weft/error.h"
#include "weft/io.h"

namespace weft::nmt {

void writeNewFolder(const std::string& folder,
                    const std::function<void(const std::string&)>& fill) try {
  namespace fs = std::filesystem;
  const fs::path path =
      fs::path(folder).has_filename() ? fs::path(folder) : fs::path(folder).parent_path();
  if (fileExists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throwError("it exists; name a new folder");
  // A folder inside the private one gets the usual permissions.
  const fs::path target = io::linkTarget(path);
  const auto hidden = io::Temporary::privateFolder(target.parent_path() / ".weft-");
  const std::string draft = hidden->path() + "/model";
  fs::create_directory(draft);
  fill(draft);
  fs::rename(draft, target);
} catch (const std::exception& error) {
  throwError("cannot write {}: {}", folder, error.what());
}

}  // namespace weft::nmt
