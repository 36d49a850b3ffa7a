oncoscale_library(mpi
  channel.cpp comm.cpp coordinator.cpp dealer.cpp placement.cpp session.cpp stop.cpp work_queue.cpp
  PUBLIC oncoscale::core MPI::MPI_CXX)
