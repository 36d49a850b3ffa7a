#pragma once

#include "dmr/service/api/call.hpp"
#include "dmr/service/mail.hpp"

namespace oncoscale::dmr::service {

struct ServerOptions {
  io::fs::path data;
  Address address;
  HttpOptions http;
  ApiOptions api;
  Limits limits;
  SchedulerOptions scheduler;
  MailOptions mail;
};

/// The web service with its scheduler. It runs until the process is killed, which loses nothing that was
/// accepted.
[[noreturn]] void serve(const ServerOptions& options);

}  // namespace oncoscale::dmr::service
