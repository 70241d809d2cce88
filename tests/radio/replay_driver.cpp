// A SoapySDR driver for tests. It plays a file of complex floats in a loop, in real time, while it
// is tuned to `centre`, and weak noise anywhere else.
//
// driver=nrwatch_replay,file=PATH,centre=HZ[,overflow=SAMPLE][,stall=SAMPLE][,log=PATH]
//
// `clock` gives it a hardware time, `whole` only whole megahertz as rates, `filter=HZ` an analog
// filter that ignores the rate, `busy` a stream that can't be opened, `mute` an overflow that it
// does not report, and `portless` no antennas.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <chrono>
#include <cmath>
#include <complex>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Sample = std::complex<float>;
using SoapySDR::Kwargs;

class Replay : public SoapySDR::Device {
 public:
  explicit Replay(Kwargs args)
      : centre_(std::stod(args["centre"])),
        overflow_(count(args["overflow"])),
        stall_(count(args["stall"])),
        args_(args),
        log_(args["log"]) {
    std::ifstream file(args["file"], std::ios::binary | std::ios::ate);
    samples_.resize(file.tellg() / sizeof(Sample));
    file.seekg(0).read(reinterpret_cast<char*>(samples_.data()), samples_.size() * sizeof(Sample));
  }

  size_t getNumChannels(int) const override { return 1; }
  std::vector<std::string> listAntennas(int, size_t) const override {
    if (args_.count("portless")) return {};
    return {"A", "B"};
  }
  void setAntenna(int, size_t, const std::string& name) override {
    log_ << "antenna " << name << std::endl;
  }
  SoapySDR::Range getGainRange(int, size_t) const override { return {0, 60}; }
  void setGain(int, size_t, double db) override { log_ << "gain " << db << std::endl; }
  void setFrequency(int, size_t, double hz, const Kwargs&) override { frequency_ = hz; }
  double getFrequency(int, size_t) const override { return frequency_; }
  std::vector<double> listSampleRates(int, size_t) const override { return {2e6, 3e6, 4e6, 5e6}; }
  SoapySDR::RangeList getSampleRateRange(int direction, size_t channel) const override {
    if (args_.count("whole")) return Device::getSampleRateRange(direction, channel);
    return {{1e6, 40e6}};
  }
  void setSampleRate(int, size_t, double hz) override { rate_ = hz; }
  double getSampleRate(int, size_t) const override { return rate_; }
  void setBandwidth(int, size_t, double hz) override { log_ << "filter " << hz << std::endl; }
  double getBandwidth(int, size_t) const override {
    return args_.count("filter") ? std::stod(args_.at("filter")) : 0;
  }
  bool hasHardwareTime(const std::string&) const override { return args_.count("clock"); }

  SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&,
                                const Kwargs&) override {
    if (args_.count("busy")) throw std::runtime_error("the stream is in use");
    return reinterpret_cast<SoapySDR::Stream*>(this);
  }
  size_t getStreamMTU(SoapySDR::Stream*) const override { return 1 << 15; }
  int activateStream(SoapySDR::Stream*, int, long long, size_t) override {
    began_ = Clock::now();
    position_ = 0;
    return 0;
  }

  int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags,
                 long long& time_ns, long timeout_us) override {
    flags = 0;
    if (position_ >= stall_) {
      std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
      return SOAPY_SDR_TIMEOUT;
    }
    if (position_ >= overflow_) {
      overflow_ = SIZE_MAX;
      position_ += 12345;
      if (!args_.count("mute")) return SOAPY_SDR_OVERFLOW;
    }
    if (hasHardwareTime("")) {
      flags = SOAPY_SDR_HAS_TIME;
      time_ns = std::llround(position_ / rate_ * 1e9);
    }
    auto* out = static_cast<Sample*>(buffers[0]);
    const bool on_air = std::abs(frequency_ - centre_) < 1;
    for (size_t i = 0; i < wanted; ++i, ++position_)
      out[i] = on_air ? samples_[position_ % samples_.size()] : Sample{noise(), noise()};
    std::this_thread::sleep_until(began_ + std::chrono::duration<double>(position_ / rate_));
    return static_cast<int>(wanted);
  }

 private:
  static size_t count(const std::string& text) {
    return text.empty() ? SIZE_MAX : std::stoull(text);
  }
  float noise() {
    state_ = state_ * 6364136223846793005u + 1;
    return static_cast<int32_t>(state_ >> 32) * 1e-12f;
  }

  double centre_, frequency_ = 0, rate_ = 1e6;
  size_t overflow_, stall_, position_ = 0;
  uint64_t state_ = 1;
  Kwargs args_;
  std::ofstream log_;
  std::vector<Sample> samples_;
  Clock::time_point began_;
};

const SoapySDR::Registry registration(
    "nrwatch_replay", [](const Kwargs& args) { return SoapySDR::KwargsList{args}; },
    [](const Kwargs& args) -> SoapySDR::Device* { return new Replay(args); },
    SOAPY_SDR_ABI_VERSION);

}  // namespace
