#pragma once

namespace oncoscale::mpi {

/// Turns SIGUSR1, SIGTERM and a first SIGINT into a request to stop at the next clean point.
void catch_stop_signals();

/// Requests a stop once the process is this old.
void stop_after(double seconds);

/// Whether this rank was asked to stop. A work queue passes the request on to the others. Thread-safe.
bool stop_requested();

}  // namespace oncoscale::mpi
