#include "io/hdf5.hpp"

#include <hdf5.h>

namespace oncoscale::io {
namespace {

/// After a failed close the library's tables point at freed memory, so it is not called again.
int error_that_broke_hdf5 = 0;

class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  ~Id() { close(); }
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;

  [[nodiscard]] hid_t get() const { return id_; }
  void close() {
    const hid_t id = std::exchange(id_, H5I_INVALID_HID);
    if (id >= 0 && error_that_broke_hdf5 == 0 && H5Idec_ref(id) < 0)
      error_that_broke_hdf5 = errno != 0 ? errno : EIO;
  }

 private:
  hid_t id_;
};

template <class Result>
Result check(Result result, const fs::path& path) {
  if (result < 0) fail_to_write(path, errno != 0 ? errno : EIO);
  return result;
}

void require_working(const fs::path& path) {
  if (error_that_broke_hdf5 != 0) fail_to_write(path, error_that_broke_hdf5);
  errno = 0;
}

std::vector<hsize_t> sizes(const Hdf5Writer::Dims& dims) {
  return {dims.begin(), dims.end()};
}

hid_t create_space(const Hdf5Writer::Dims& dims) {
  return H5Screate_simple(static_cast<int>(dims.size()), sizes(dims).data(), nullptr);
}

}  // namespace

void start_hdf5() {
  H5dont_atexit();
  H5open();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

struct Hdf5Writer::Handles {
  explicit Handles(hid_t id) : file(id) {}

  Id file;
  std::map<std::string, Id> datasets;
};

Hdf5Writer::Hdf5Writer(MainThread& main, fs::path path) : main_(main), path_(std::move(path)) {
  main_.run([&] {
    require_working(path_);
    const Id creation(check(H5Pcreate(H5P_FILE_CREATE), path_));
    const Id access(check(H5Pcreate(H5P_FILE_ACCESS), path_));
    check(H5Pset_obj_track_times(creation.get(), false), path_);
    // The file has one writer and no reader yet, and network file systems often refuse locks.
    check(H5Pset_file_locking(access.get(), false, true), path_);
    handles_ = std::make_unique<Handles>(
        check(H5Fcreate(path_.c_str(), H5F_ACC_EXCL, creation.get(), access.get()), path_));
  });
}

Hdf5Writer::~Hdf5Writer() {
  if (handles_) main_.run([&] { handles_.reset(); });
}

void Hdf5Writer::set_attribute(const std::string& name,
                               const std::variant<std::int64_t, double, std::string>& value) {
  main_.run([&] {
    require_working(path_);
    const auto* text = std::get_if<std::string>(&value);
    const char* characters = text != nullptr ? text->c_str() : nullptr;
    const void* data = std::visit([](const auto& held) -> const void* { return &held; }, value);
    const Id type(check(H5Tcopy(text != nullptr      ? H5T_C_S1
                                : value.index() == 0 ? H5T_NATIVE_INT64
                                                     : H5T_NATIVE_DOUBLE),
                        path_));
    if (text != nullptr) {
      check(H5Tset_size(type.get(), H5T_VARIABLE), path_);
      check(H5Tset_cset(type.get(), H5T_CSET_UTF8), path_);
      data = &characters;
    }
    const Id space(check(H5Screate(H5S_SCALAR), path_));
    const Id attribute(check(
        H5Acreate2(handles_->file.get(), name.c_str(), type.get(), space.get(), H5P_DEFAULT, H5P_DEFAULT),
        path_));
    check(H5Awrite(attribute.get(), type.get(), data), path_);
  });
}

void Hdf5Writer::add_dataset(const std::string& name, Type type, const Dims& dims, const Dims& chunk) {
  main_.run([&] {
    require_working(path_);
    const Id creation(check(H5Pcreate(H5P_DATASET_CREATE), path_));
    check(H5Pset_obj_track_times(creation.get(), false), path_);
    if (!chunk.empty())
      check(H5Pset_chunk(creation.get(), static_cast<int>(chunk.size()), sizes(chunk).data()), path_);
    const Id space(check(create_space(dims), path_));
    const hid_t element = type == Type::float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    handles_->datasets.try_emplace(
        name, check(H5Dcreate2(handles_->file.get(), name.c_str(), element, space.get(), H5P_DEFAULT,
                               creation.get(), H5P_DEFAULT),
                    path_));
  });
}

void Hdf5Writer::write(const std::string& dataset, const Dims& start, const Dims& count, const void* values) {
  main_.run([&] {
    require_working(path_);
    const hid_t id = handles_->datasets.at(dataset).get();
    const Id type(check(H5Dget_type(id), path_));
    const Id in_file(check(H5Dget_space(id), path_));
    const Id in_memory(check(create_space(count), path_));
    check(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, sizes(start).data(), nullptr,
                              sizes(count).data(), nullptr),
          path_);
    check(H5Dwrite(id, type.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, values), path_);
  });
}

void Hdf5Writer::close() {
  main_.run([&] {
    errno = 0;
    handles_.reset();
    require_working(path_);
  });
}

}  // namespace oncoscale::io
