oncoscale_library(tiling
  compute.cpp find_tissue.cpp grid.cpp job_report.cpp journal.cpp outcome.cpp overview.cpp run_record.cpp slide_job.cpp state.cpp survey.cpp
  survey_pass.cpp tile_pass.cpp tissue_mask.cpp
  PUBLIC oncoscale::io oncoscale::mpi oncoscale::nn
  PRIVATE OpenCV)
