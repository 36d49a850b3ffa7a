#include "tests/support/servers.hpp"

#include <unistd.h>

#include "core/text.hpp"
#include "core/timer.hpp"
#include "tests/support/mock_server.hpp"

namespace oncoscale::test {
namespace {

void wait_until(const std::function<bool()>& ready, const fs::path& log) {
  for (const Stopwatch waited; waited.seconds() < 60;
       std::this_thread::sleep_for(std::chrono::milliseconds(30))) {
    try {
      if (ready()) return;
    } catch (const io::Transient&) {
      continue;
    }
  }
  fail("the server did not start: {}", contents(log));
}

}  // namespace

bool is_installed(const fs::path& program) {
  EXPECT_TRUE(fs::exists(program) || environment("ONCOSCALE_REQUIRE_SERVERS").empty())
      << program << " is missing";
  return fs::exists(program);
}

void forget_aws_settings() {
  std::vector<std::string> names;
  for (char** variable = environ; *variable != nullptr; ++variable)
    names.emplace_back(split(*variable, '=')[0]);
  for (const std::string& name : names) {
    if (name.starts_with("AWS_")) unsetenv(name.c_str());
  }
  for (const char* name : {"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}) setenv(name, "/dev/null", 1);
}

fs::path Nginx::program() {
  return ONCOSCALE_SERVERS "/usr/sbin/nginx";
}

Nginx::Nginx(const fs::path& root, const fs::path& work, const std::string& directives) {
  const int port = Listener().port;
  url = fmt::format("http://127.0.0.1:{}", port);
  io::make_folders(work);
  std::string paths;
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
    paths += fmt::format("{}_temp_path temp; ", kind);
  io::write_file(work / "nginx.conf",
                 fmt::format("daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log "
                             "access.log; {} server {{ listen 127.0.0.1:{}; root {}; {} }} }}",
                             paths, port, root.string(), directives));
  process_.emplace(std::vector<std::string>{program(), "-p", work, "-c", "nginx.conf", "-e", "stderr"},
                   work / "log");
  wait_until([&] { return io::Http(0, 10).send({url}).status > 0; }, work / "log");
}

fs::path Minio::program() {
  return ONCOSCALE_SERVERS "/conda/bin/minio";
}

Minio::Minio(const fs::path& work) {
  const std::string address = fmt::format("127.0.0.1:{}", Listener().port);
  io::make_folders(work / "data");
  process_.emplace(
      std::vector<std::string>{"env", "MINIO_ROOT_USER=test-key",
                               fmt::format("MINIO_ROOT_PASSWORD={}", kSecret), "MINIO_UPDATE=off",
                               "MINIO_BROWSER=off", "MINIO_SITE_REGION=eu-west-1", "HOME=" + work.string(),
                               program(), "server", "--quiet", "--address", address, work / "data"},
      work / "log");
  forget_aws_settings();
  setenv("AWS_ENDPOINT_URL", ("http://" + address).c_str(), 1);
  setenv("AWS_ACCESS_KEY_ID", "test-key", 1);
  setenv("AWS_SECRET_ACCESS_KEY", kSecret, 1);
  io::AwsProfile profile = io::read_aws_profile();
  profile.region = "eu-west-1";  // which the program must find out for itself
  const io::Http http(0, 10);
  wait_until(
      [&] { return http.send(io::S3(http, profile).request_for(io::Url("s3://bucket"), {"PUT"})).ok(); },
      work / "log");
}

}  // namespace oncoscale::test
