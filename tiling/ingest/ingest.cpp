#include "tiling/ingest/ingest.hpp"

#include <nlohmann/json.hpp>

#include "tiling/ingest/copy_job.hpp"
#include "tiling/ingest/store_job.hpp"

namespace oncoscale::tiling {
namespace {

Description describe(const IngestOptions& ingest) {
  Description description = ingest.transfer_only ? Description{"tile", "Transfer", "file", "files"}
                                                 : Description{"tile", "Tile store", "tile", "tiles"};
  description.device = "cpu";
  return description;
}

/// For a bucket, the job's own files are written to a local folder and then uploaded.
void prepare_bucket(Ingest& job) {
  for (const char* name : kJobFiles) {
    if (job.destination.tag(name) == "")
      fail("{} in {} was not written by oncoscale, so it will not be replaced", name, job.shown_output);
  }
  job.publish = [&job] {
    for (const char* name : kJobFiles) job.destination.put(job.options.output / name, name);
  };
}

}  // namespace

JobEnd run_ingest(const mpi::Comm& comm, const mpi::Placement& placement, JobOptions options,
                  const IngestOptions& ingest, const std::vector<io::Input>& inputs,
                  const io::Remote& remote) {
  const std::string where = options.output;
  const bool to_bucket = io::is_url(where);
  const mpi::Comm node = comm.node();
  std::unique_ptr<io::Destination> destination;
  std::optional<io::Sources> sources;
  comm.together([&] {
    if (to_bucket) options.output = private_folder(options.scratch, where);
    // A copy is put in place by a rename, so it is downloaded to the same file system.
    if (to_bucket || ingest.transfer_only) options.scratch.reset();
    destination = io::Destination::open(where, JobState(options.output).folder(), remote);
    sources.emplace(inputs, remote, scratch_folder(options));
  });

  const int threads = options.threads.value_or(placement.cores);
  Ingest job{{comm,
              options,
              inputs,
              describe(ingest),
              ingest.transfer_only ? "{}" : store_settings(ingest, options.mask),
              {threads, threads, ingest.transfers.value_or(0)},
              where},
             ingest,
             *destination,
             *sources,
             node};
  comm.together([&] {
    if (to_bucket ? node.is_root() : comm.is_root()) job.prepare_folder();
    if (to_bucket && comm.is_root()) prepare_bucket(job);
  });
  if (!to_bucket) require_shared(comm, job.state.folder(), "the output folder");
  std::optional<StoreJob> store;
  if (!ingest.transfer_only) store.emplace(job);

  job.summarise = [&](io::OutputSet& /*outputs*/, io::Report& report) {
    if (store) store->summarise(report);
    job.timeline.draw(report, inputs);
  };
  job.amend_record = [&](io::Json& record) {
    record["scheduler"] = kSchedulerNames.at(static_cast<std::size_t>(ingest.scheduler));
    record["timeline"] = job.timeline.to_json();
  };
  const JobEnd end = run_and_report(job, placement, [&] {
    const bool finished = store ? store->run() : copy_slides(job);
    job.timeline.gather(comm);
    if (finished && node.is_root()) sources->keep_only({});
    return finished;
  });
  if (to_bucket && node.is_root()) job.state.remove_temporaries();
  return end;
}

}  // namespace oncoscale::tiling
