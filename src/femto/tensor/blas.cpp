#include "femto/tensor/blas.hpp"

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include <dlfcn.h>
#include <fmt/format.h>

namespace femto::tensor {
namespace {

template <class Function>
Function* blas_symbol(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) throw InputError(fmt::format("the BLAS library lacks {}", name));
  return reinterpret_cast<Function*>(address);
}

// In the order of `Type`.
template <class Function>
std::array<Function*, 4> blas_symbols(void* library, const char* s, const char* d, const char* c,
                                      const char* z) {
  return {blas_symbol<Function>(library, s), blas_symbol<Function>(library, d),
          blas_symbol<Function>(library, c), blas_symbol<Function>(library, z)};
}

struct TypedFactor {
  TypedFactor(Type type, Complex<double> value) {
    write_element(type, bytes.data(), 0, {value.re, value.im});
  }
  alignas(16) std::array<std::byte, 16> bytes{};
};

class HostBlas final : public Blas {
 public:
  explicit HostBlas(void* library)
      : gemms_(blas_symbols<Function>(library, "sgemm_", "dgemm_", "cgemm_", "zgemm_")) {
    // femto's own threads share out the work. More would oversubscribe the cores, and change the sums.
    for (const char* name :
         {"openblas_set_num_threads", "bli_thread_set_num_threads", "MKL_Set_Num_Threads"}) {
      if (void* const set = dlsym(library, name)) reinterpret_cast<void (*)(std::int64_t)>(set)(1);
    }
  }

  void multiply(Queue& /*queue*/, const Gemm& g, const Operands& operands) const override {
    const TypedFactor alpha(g.type, operands.alpha), beta(g.type, operands.beta);
    gemms_.at(static_cast<std::size_t>(g.type))(g.transposes_a ? "T" : "N", g.transposes_b ? "T" : "N", &g.m,
                                                &g.n, &g.k, &alpha, operands.a, &g.lda, operands.b, &g.ldb,
                                                &beta, operands.c, &g.ldc, 1, 1);
  }

 private:
  // The last two are Fortran's hidden lengths of the strings.
  using Function = void(const char*, const char*, const int*, const int*, const int*, const void*,
                        const void*, const int*, const void*, const int*, const void*, void*, const int*,
                        std::size_t, std::size_t);
  std::array<Function*, 4> gemms_;
};

class Cublas final : public Blas {
 public:
  explicit Cublas(void* library)
      : gemms_(blas_symbols<Function>(library, "cublasSgemm_v2", "cublasDgemm_v2", "cublasCgemm_v2",
                                      "cublasZgemm_v2")),
        create_(blas_symbol<int(void**)>(library, "cublasCreate_v2")),
        set_stream_(blas_symbol<int(void*, void*)>(library, "cublasSetStream_v2")) {}

  void multiply(Queue& queue, const Gemm& g, const Operands& operands) const override {
    void* const stream = queue.native_stream();
    const std::lock_guard lock(mutex_);
    if (handle_ == nullptr) check(create_(&handle_), "start");
    check(set_stream_(handle_, stream), "take the queue's stream");
    const TypedFactor alpha(g.type, operands.alpha), beta(g.type, operands.beta);
    check(gemms_.at(static_cast<std::size_t>(g.type))(handle_, g.transposes_a, g.transposes_b, g.m, g.n, g.k,
                                                      &alpha, operands.a, g.lda, operands.b, g.ldb, &beta,
                                                      operands.c, g.ldc),
          "multiply");
  }

 private:
  using Function = int(void*, int, int, int, int, int, const void*, const void*, int, const void*, int,
                       const void*, void*, int);

  static void check(int status, const char* action) {
    if (status != 0) throw Error(fmt::format("cuBLAS cannot {} (status {})", action, status));
  }

  std::array<Function*, 4> gemms_;
  int (*create_)(void**);
  int (*set_stream_)(void*, void*);
  mutable std::mutex mutex_;
  mutable void* handle_ = nullptr;
};

void* open_first(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* const library = dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

std::unique_ptr<Blas> load_blas(const compute::DeviceInfo& device, const std::string& name) {
  if (Blas::is_cublas(device)) {
    void* const library =
        open_first({"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"});
    void* const driver = open_first({"libcuda.so.1"});
    return library != nullptr && driver != nullptr ? std::make_unique<Cublas>(library) : nullptr;
  }
  if (!device.has_host_memory()) return nullptr;
  void* const library = name.empty() ? open_first({"libopenblas.so.0", "libblis.so.4", "libblas.so.3"})
                                     : open_first({name.c_str()});
  if (library == nullptr && !name.empty())
    throw InputError(std::string("cannot load the BLAS library: ") + dlerror());
  return library != nullptr ? std::make_unique<HostBlas>(library) : nullptr;
}

}  // namespace

const Blas* Blas::find(const compute::DeviceInfo& device, const std::string& library) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::unique_ptr<Blas>> loaded;
  const std::lock_guard lock(mutex);
  const std::pair key(device.name, library);
  if (!loaded.contains(key)) loaded.emplace(key, load_blas(device, library));
  return loaded.at(key).get();
}

}  // namespace femto::tensor
