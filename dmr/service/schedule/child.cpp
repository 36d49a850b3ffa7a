#include "dmr/service/schedule/child.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

namespace oncoscale::dmr::service {

Child::Child(std::vector<std::string> arguments) {
  const Listener listener({});
  socket_ = connect_to(listener.address());
  const Descriptor other_end = listener.accept().first;

  arguments.insert(arguments.begin(), "oncoscale");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, other_end.get(), STDIN_FILENO);
  const int code = posix_spawn(&id_, "/proc/self/exe", &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) fail("cannot start a daemon: {}", errno_text(code));
}

std::string Child::end() {
  if (id_ == 0) return "";
  const pid_t id = std::exchange(id_, 0);
  int status = 0;
  // A dying process closes its connection a little before it can be waited for.
  for (int looks = 0; waitpid(id, &status, WNOHANG) == 0; ++looks) {
    if (looks == 200) {
      kill(id, SIGKILL);
      waitpid(id, &status, 0);
      return "stopped answering";
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (WIFEXITED(status)) return fmt::format("exited with code {}", WEXITSTATUS(status));
  return fmt::format(
      "died of signal {} ({})", WTERMSIG(status),
      WTERMSIG(status) == SIGKILL ? "killed, perhaps for want of memory" : sigdescr_np(WTERMSIG(status)));
}

}  // namespace oncoscale::dmr::service
