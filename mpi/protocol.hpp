#pragma once

#include <cstdint>

namespace oncoscale::mpi {

/// The first byte of a message between a work queue and its coordinator; the fields follow.
enum class Note : std::uint8_t {
  // To the coordinator
  ask,      ///< units wanted, units processed so far
  deliver,  ///< item, units, receipt
  settle,   ///< item, result
  halt,     ///< please stop the job
  leave,    ///< the rank's last message
  // From the coordinator
  grant,     ///< spans, whether the work has run out
  complete,  ///< item, receipts
  end,       ///< take no more work, and leave
  close,     ///< the last message to a rank
};

}  // namespace oncoscale::mpi
