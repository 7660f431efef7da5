// rANS beside htscodecs, on three synthetic sources of 2^24 symbols, in processor time on one thread.
// Usage: entropy_bench [--device D]. htscodecs is loaded if it is installed (Debian: libhtscodecs2).

#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <map>
#include <numeric>

#include <dlfcn.h>
#include <fmt/format.h>

#include "femto/compute/device.hpp"
#include "femto/core/timing.hpp"
#include "femto/entropy/coder.hpp"

namespace {

using namespace femto;

constexpr std::size_t symbols = 1 << 24;
constexpr int rounds = 7;

template <class T>
std::vector<T> draw(std::uint64_t seed, int first, int last, const std::function<double(double)>& weight) {
  std::vector<double> sums;
  for (int k = first; k <= last; ++k) sums.push_back((sums.empty() ? 0 : sums.back()) + weight(k));
  std::vector<T> values(symbols);
  for (T& value : values) {
    std::uint64_t z = seed += 0x9e3779b97f4a7c15;  // splitmix64
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    const double u = std::ldexp(static_cast<double>((z ^ z >> 31) >> 11), -53);
    const auto k = first + (std::ranges::upper_bound(sums, u * sums.back()) - sums.begin());
    value = static_cast<T>(first >= 0 ? k : k >= 0 ? 2 * k : -2 * k - 1);
  }
  return values;
}

template <class T>
double entropy_bytes(const std::vector<T>& values) {
  std::vector<double> counts(1 << 16);
  for (const T value : values) ++counts[value];
  double bits = 0;
  for (const double count : counts) bits += count > 0 ? count * std::log2(symbols / count) : 0;
  return bits / 8;
}

/// Order 0 with 32 states, a byte plane at a time.
template <class T>
class Htscodecs {
 public:
  static bool available() { return library() != nullptr; }

  std::size_t encode(const std::vector<T>& values) {
    constexpr int with_32_states = 4;
    const auto compress = function<unsigned char*(unsigned char*, unsigned, unsigned char*, unsigned*, int)>(
        "rans_compress_to_4x16");
    for (std::size_t plane = 0; plane < sizeof(T); ++plane) {
      std::ranges::transform(values, planes_[plane].begin(), [&](T value) { return value >> 8 * plane; });
      sizes_[plane] = 2 * symbols;
      compress(planes_[plane].data(), symbols, coded_[plane].data(), &sizes_[plane], with_32_states);
    }
    return sizes_[0] + sizes_[1];
  }

  void decode(std::vector<T>& values) {
    const auto uncompress = function<unsigned char*(unsigned char*, unsigned, unsigned char*, unsigned*)>(
        "rans_uncompress_to_4x16");
    for (std::size_t plane = 0; plane < sizeof(T); ++plane) {
      unsigned size = symbols;
      uncompress(coded_[plane].data(), sizes_[plane],
                 sizeof(T) == 1 ? reinterpret_cast<unsigned char*>(values.data()) : planes_[plane].data(),
                 &size);
    }
    if constexpr (sizeof(T) == 2)
      std::ranges::transform(planes_[0], planes_[1], values.begin(),
                             [](int low, int high) { return low | high << 8; });
  }

 private:
  static void* library() {
    static void* const handle = dlopen("libhtscodecs.so.2", RTLD_NOW);
    return handle;
  }
  template <class Function>
  static Function* function(const char* name) {
    return reinterpret_cast<Function*>(dlsym(library(), name));
  }

  using Bytes = std::vector<unsigned char>;
  std::array<Bytes, 2> planes_{Bytes(symbols), Bytes(symbols)},
      coded_{Bytes(2 * symbols), Bytes(2 * symbols)};
  std::array<unsigned, 2> sizes_{};
};

template <class T>
void compare(const Device& device, const char* name, const std::vector<T>& values) {
  compute::Queue queue = device.queue();
  const auto input = queue.upload(values), output = queue.allocate<T>(symbols);
  Htscodecs<T> peer;
  std::vector<T> peer_output(symbols);
  std::string bytes;
  std::size_t peer_size = 0;
  std::array<double, 4> rates{};
  const auto time = [&](double& best, const std::function<void()>& work) {
    const Stopwatch watch;
    const std::clock_t start = std::clock();
    work();
    const double seconds =
        device.info().is_cpu ? static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC : watch.seconds();
    best = std::max(best, symbols / seconds / 1e6);
  };
  for (int round = 0; round < rounds; ++round) {
    time(rates[0], [&] {
      entropy::BitWriter out;
      entropy::encode(queue, out, compute::Span<const T>(input));
      bytes = out.take();
    });
    time(rates[1], [&] {
      entropy::BitReader in(bytes);
      entropy::decode(queue, in, output.view());
    });
    if (!peer.available()) continue;
    time(rates[2], [&] { peer_size = peer.encode(values); });
    time(rates[3], [&] { peer.decode(peer_output); });
  }
  if (queue.download(output) != values || (peer.available() && peer_output != values))
    throw Error("a round trip failed");
  const double least = entropy_bytes(values);
  fmt::print("| {} | {:.4f} | {:.0f} / {:.0f} | {:.4f} | {:.0f} / {:.0f} | {:.4f} | {:.2f} |\n", name,
             8 * least / symbols, rates[0], rates[1], static_cast<double>(bytes.size()) / least, rates[2],
             rates[3], static_cast<double>(peer_size) / least, rates[1] / rates[3]);
}

}  // namespace

int main(int argc, char** argv) try {
  const Device device(argc == 3 && argv[1] == std::string_view("--device") ? argv[2] : "auto",
                      {.threads = 1});
  fmt::print("\nMillions of symbols a second on {}, encoding / decoding, and sizes over the entropy\n\n",
             device.name());
  fmt::print(
      "| source | entropy, bits | femto | size | htscodecs | size | ratio, decoding "
      "|\n|---|---|---|---|---|---|---|\n");
  compare(device, "8-bit widths",
          draw<std::uint8_t>(1, 0, 255, [](double k) { return std::exp(-(k - 20) * (k - 20) / 72); }));
  compare(device, "16-bit residuals", draw<std::uint16_t>(2, -2048, 2047, [](double k) {
            return 0.09 * std::exp(-std::abs(k) / 10) + std::exp(-std::abs(k) / 60) / 600;
          }));
  compare(device, "16-bit charges", draw<std::uint16_t>(3, 6, 25599, [](double k) {
            return std::exp(-std::pow(std::log(k / 70), 2) / 0.98) / k;
          }));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
