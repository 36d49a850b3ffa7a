oncoscale_library(tiling
  compute.cpp export.cpp find_tissue.cpp grid.cpp job_record.cpp job_report.cpp journal.cpp outcome.cpp overview.cpp
  round.cpp run_record.cpp scratch.cpp slide_job.cpp state.cpp survey.cpp survey_pass.cpp thumbnail.cpp tile_pass.cpp tissue_mask.cpp waves.cpp
  mistakes.cpp write_test.cpp
  ingest/copy_job.cpp ingest/cutter.cpp ingest/ingest.cpp ingest/pipeline.cpp ingest/schedule.cpp
  ingest/store_job.cpp ingest/store_pictures.cpp ingest/tile_plan.cpp ingest/tiler.cpp ingest/timeline.cpp
  labels/area.cpp labels/labeller.cpp labels/outlines.cpp
  PUBLIC oncoscale::io oncoscale::mpi oncoscale::nn
  PRIVATE OpenCV pugixml::pugixml)
