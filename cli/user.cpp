// The command user.
#include <unistd.h>

#include <iostream>
#include <set>

#include "cli/options.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "dmr/service/store/accounts.hpp"
#include "dmr/service/store/jobs.hpp"

namespace oncoscale::cli {
namespace {

using namespace dmr::service;

/// Never from an argument, which other users could see.
std::string read_password() {
  std::string password;
  if (isatty(STDIN_FILENO) == 0) {
    std::getline(std::cin, password);
    return password.ends_with('\r') ? password.substr(0, password.size() - 1) : password;
  }
  password = getpass("Password: ");
  if (password != getpass("Again: ")) fail<UsageError>("the two passwords differ");
  return password;
}

}  // namespace

ExitCode user(const Arguments& arguments) {
  Options options("user", "add|passwd|email|remove NAME | list [OPTION...]",
                  "Manages the web service's users, even while it runs. A password is asked for, or read "
                  "from standard input.\nremove erases all the user's data.");
  options.add("data", "DIR", "the service's folder", "oncoscale-data");
  options.add("email", "ADDRESS", "with add or email: where to say that an analysis has ended");
  if (options.show_help(arguments)) return kDone;
  options.parse(arguments);
  const std::string action = options.operands(1, 2)[0];
  if (!std::set<std::string>{"add", "passwd", "email", "remove", "list"}.contains(action))
    fail<UsageError>("there is no action '{}'; see oncoscale user --help", action);
  const std::size_t words = action == "list" ? 1 : 2;
  const std::string name = options.operands(words, words).back();
  const io::fs::path data = options.text("data").value_or("");
  if (action != "add")
    std::ignore = DataFolder(data).secret();  // which says so if the folder is not a service's
  const DataFolder folder = DataFolder::prepare(data);
  Accounts accounts(folder);
  if (action == "add") {
    accounts.add(name, read_password(), options.text("email"));
    log_info("{} can now sign in to the service of {}", name, folder.root().string());
  } else if (action == "passwd") {
    accounts.set_password(name, read_password());
  } else if (action == "email") {
    accounts.set_email(name, options.text("email"));
  } else if (action == "remove") {
    accounts.remove(name);
    Jobs(folder, {}).purge();
  } else {
    for (const io::Json& each : accounts.list())
      fmt::print("{:<24} {:>10}  {}\n", each["name"].get<std::string>(), bytes_text(each["bytes"]),
                 each["email"].is_null() ? "" : each["email"].get<std::string>());
  }
  return kDone;
}

}  // namespace oncoscale::cli
