#include <nanobind/stl/pair.h>

#include "bindings/device_arrays.hpp"
#include "bindings/tables.hpp"
#include "femto/compute/algorithms.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/amplitude.hpp"
#include "femto/generate/generator.hpp"
#include "femto/generate/output/event_writer.hpp"
#include "femto/generate/pdf/pdf.hpp"
#include "femto/generate/scan.hpp"
#include "femto/generate/widths.hpp"

namespace femto::python {
namespace {

using generate::Amplitude;
using generate::EventRequest;
using generate::Generator;
using generate::GeneratorConfig;

// A configuration is private to the Python call that fills it, so these may let go of the GIL.
void bind_generator_config(nb::module_& module) {
  nb::class_<GeneratorConfig>(module, "GeneratorConfig")
      .def(nb::init<>())
      .def_rw("processes", &GeneratorConfig::processes)
      .def_rw("seed", &GeneratorConfig::seed)
      .def_rw("accuracy", &GeneratorConfig::accuracy)
      .def_rw("overweight", &GeneratorConfig::overweight)
      .def("use_mixed_precision", [](GeneratorConfig& self) { self.precision = generate::Precision::mixed; })
      .def_prop_ro("iseed", [](const GeneratorConfig& self) { return self.run.seed; })
      .def_prop_ro("nevents", [](const GeneratorConfig& self) { return self.run.events; })
      .def("set",
           [](GeneratorConfig& self, const std::string& name, const std::string& value) {
             run([&](Progress& progress) {
               self.obstacles.attempt([&] { self.set(name, value, progress); });
             });
           })
      .def("set_parameter",
           [](GeneratorConfig& self, const std::string& name, const std::string& value) {
             if (!self.parameters.set(name, value))
               throw InputError("unknown parameter " + quote(name) + suggest(name, self.parameters.names()));
           })
      .def("read_cards",
           [](GeneratorConfig& self, const Path& prefix, const Path& process, const Path& run_card,
              const Path& parameters, const Path& madspin, const std::string& model, const Path& reweight) {
             run([&](Progress& progress) {
               self.read_cards({prefix, process, run_card, parameters, madspin, model, reweight}, progress);
             });
           })
      .def("add_reweighting_point",
           [](GeneratorConfig& self, const std::string& name,
              const std::vector<std::pair<std::string, std::string>>& settings) {
             // Like a keyword, and unlike a card, a point may not set what is derived or fixed.
             generate::Parameters checked = self.parameters;
             for (const auto& [parameter, value] : settings) checked.set(parameter, value);
             self.reweighting.push_back({name, settings});
           })
      .def("raise_obstacles", [](const GeneratorConfig& self) { self.obstacles.raise(); });
  nb::class_<generate::Scan>(module, "Scan")
      .def(nb::init<GeneratorConfig>())
      .def("__len__", &generate::Scan::size)
      .def("values", &generate::Scan::values)
      .def("config", &generate::Scan::config);
}

nb::list widths(const QueuePool& queues, const GeneratorConfig& config,
                const std::vector<std::string>& particles) {
  generate::Parameters parameters = config.parameters;
  nb::list all;
  for (const generate::ParticleWidth& particle :
       make<std::vector<generate::ParticleWidth>>([&](Progress& progress) {
         return find_widths(queues.device(), parameters, particles, progress);
       })) {
    nb::dict modes;
    for (const generate::ParticleWidth::Mode& mode : particle.modes)
      modes[nb::tuple(nb::cast(mode.products))] = mode.width;
    all.append(nb::make_tuple(particle.name, particle.mass, particle.width, modes));
  }
  return all;
}

void random_momenta(const Amplitude& amplitude, QueuePool& queues, double energy, std::uint64_t seed,
                    const Output<double>& points) {
  const std::size_t columns = 4 * amplitude.particles().size(), count = points.size() / columns;
  constexpr std::size_t batch = 1 << 14;
  run([&](Progress&) {
    queues.lend([&](compute::Queue& queue) {
      for (std::size_t first = 0; first < count; first += batch) {
        const auto momenta =
            amplitude.random_points(queue, energy, seed, first, std::min(batch, count - first));
        for (std::size_t k = 0; k < columns; ++k) {
          for (std::size_t row = first; const double value : queue.download(momenta[k]))
            points.data()[row++ * columns + k] = value;
        }
      }
    });
  });
}

// Returns whether all values are finite. The arrays are matrices, and `alpha_s` may have no rows.
bool evaluate_on_device(const Amplitude& self, nb::handle call, const nb::tuple& arrays, bool check) {
  const ArrayView momenta(arrays[0]), alpha_s(arrays[1]), squared(arrays[2]);
  double sum = 0;
  run_on(call, [&](compute::Queue& queue) {
    const auto columns = momenta.columns<double>(queue), couplings = alpha_s.columns<double>(queue);
    if (check) self.check(queue, columns.view(), couplings.view()[0]);
    self(queue, columns.view(), squared.span<double>(), couplings.view()[0]);
    sum = compute::sum(queue, squared.span<const double>());
  });
  return std::isfinite(sum);
}

void bind_amplitude(nb::module_& module) {
  nb::class_<Amplitude>(module, "Amplitude")
      .def("__init__",
           [](Amplitude* self, const QueuePool& queues, const std::string& process,
              const GeneratorConfig& config) {
             run([&](Progress& progress) {
               new (self)
                   Amplitude(queues.device(), {process, config.parameters, config.precision}, progress);
             });
           })
      .def_prop_ro("diagrams", &Amplitude::diagram_count)
      .def_prop_ro(
          "particles",
          [](const Amplitude& self) {
            nb::list particles;
            for (const generate::Particle& particle : self.particles())
              particles.append(nb::make_tuple(particle.name, particle.pdg, particle.mass, particle.width));
            return particles;
          })
      .def("evaluate",
           [](const Amplitude& self, const Input<double>& points, const Input<double>& alpha_s,
              const Output<double>& squared, bool check) {
             run([&](Progress& progress) {
               if (check) check_momenta(span_of(points), self.particles());
               self.evaluate(span_of(points), span_of(alpha_s), span_of(squared), progress);
             });
           })
      .def("evaluate_on_device", evaluate_on_device)
      .def("random_momenta", random_momenta);
}

struct EventColumns {
  OutputTable events, particles, variations;

  void add(std::span<const generate::Event> batch) {
    const auto of_events = [&]<class Read>(const char* name, Read read) {
      auto& column = events.column<std::invoke_result_t<Read, generate::Event>>(name);
      for (const generate::Event& event : batch) column.push_back(read(event));
    };
    const auto of_particles = [&]<class Read>(const char* name, Read read) {
      auto& column = particles.column<std::invoke_result_t<Read, generate::EventParticle>>(name);
      for (const generate::Event& event : batch) {
        for (const generate::EventParticle& particle : event.particles) column.push_back(read(particle));
      }
    };
    of_events("particles",
              [](const auto& event) { return static_cast<std::int32_t>(event.particles.size()); });
    of_events("process", [](const auto& event) { return event.process; });
    of_events("weight", [](const auto& event) { return event.weight; });
    of_events("scale", [](const auto& event) { return event.scale; });
    of_events("alpha", [](const auto& event) { return event.alpha; });
    of_events("alpha_s", [](const auto& event) { return event.alpha_s; });
    of_particles("pdg", [](const auto& particle) { return particle.pdg; });
    of_particles("status", [](const auto& particle) { return particle.status; });
    of_particles("mother1", [](const auto& particle) { return particle.mothers[0]; });
    of_particles("mother2", [](const auto& particle) { return particle.mothers[1]; });
    of_particles("colour", [](const auto& particle) { return particle.colour; });
    of_particles("anticolour", [](const auto& particle) { return particle.anticolour; });
    of_particles("px", [](const auto& particle) { return particle.momentum.x; });
    of_particles("py", [](const auto& particle) { return particle.momentum.y; });
    of_particles("pz", [](const auto& particle) { return particle.momentum.z; });
    of_particles("e", [](const auto& particle) { return particle.momentum.e; });
    of_particles("mass", [](const auto& particle) { return particle.mass; });
    of_particles("helicity", [](const auto& particle) { return particle.helicity; });
    of_particles("pt_clust", [](const auto& particle) { return particle.matching_scale; });
    of_particles("lifetime", [](const auto& particle) { return particle.lifetime; });
    std::vector<double>& weights = variations.column<double>("weight");
    for (const generate::Event& event : batch)
      weights.insert(weights.end(), event.variation_weights.begin(), event.variation_weights.end());
  }
};

nb::tuple make_events(const Generator& generator, std::uint64_t count, std::uint64_t seed, bool weighted,
                      const OnProgress& on_progress) {
  // Four particles, as the fewest usual, take this much with their event.
  constexpr double least_event_bytes = 300;
  if (least_event_bytes * static_cast<double>(count) > static_cast<double>(available_memory()))
    throw OutOfMemory(std::to_string(count) + " events do not fit in memory; write them to a file");
  EventColumns columns;
  columns.add({});
  generate::EventSummary summary;
  run(
      [&](Progress& progress) {
        summary = generator.generate(
            {count, seed, weighted}, [&](std::span<generate::Event> events) { columns.add(events); },
            progress);
      },
      on_progress);
  return nb::make_tuple(columns.events.release(), columns.particles.release(), columns.variations.release(),
                        summary.overweight_fraction);
}

double write_events(const Generator& generator, const QueuePool& queues, const Path& file,
                    std::uint64_t count, std::uint64_t seed, bool weighted, const OnProgress& on_progress) {
  const EventRequest request{count, seed, weighted};
  return make<double>(
      [&](Progress& progress) {
        generate::EventWriter writer(file, queues.device());
        writer.write_header(generator.info(), request);
        const auto summary = generator.generate(
            request, [&](std::span<generate::Event> events) { writer.write(events); }, progress);
        writer.commit();
        return summary.overweight_fraction;
      },
      on_progress);
}

void bind_generator(nb::module_& module) {
  nb::class_<Generator>(module, "Generator")
      .def_static("warm_up",
                  [](const QueuePool& queues, const GeneratorConfig& config, const OnProgress& on_progress) {
                    return make<Generator>(
                        [&](Progress& progress) { return Generator(queues.device(), config, progress); },
                        on_progress);
                  })
      .def("warm_up_next",
           [](const Generator& self, const QueuePool& queues, const GeneratorConfig& config,
              const OnProgress& on_progress) {
             return make<Generator>(
                 [&](Progress& progress) { return Generator(queues.device(), config, self, progress); },
                 on_progress);
           })
      .def_static("dry_run",
                  [](const QueuePool& queues, const GeneratorConfig& config, const OnProgress& on_progress) {
                    const auto info = make<generate::RunInfo>(
                        [&](Progress& progress) {
                          return Generator::dry_run(queues.device(), generate::Scan(config).config(0),
                                                    progress);
                        },
                        on_progress);
                    nb::dict settings;
                    for (const auto& [name, value] : info.config.run.values()) settings[name.c_str()] = value;
                    return nb::make_tuple(info.subprocesses, settings);
                  })
      .def_static("from_gridpack",
                  [](const QueuePool& queues, const Path& file) {
                    return make<Generator>([&](Progress& progress) {
                      return Generator::from_gridpack(queues.device(), file, progress);
                    });
                  })
      .def_prop_ro("config", [](const Generator& self) { return self.info().config; })
      .def_prop_ro("cross_section",
                   [](const Generator& self) {
                     return nb::make_tuple(self.info().cross_section.value, self.info().cross_section.error);
                   })
      .def_prop_ro("processes",
                   [](const Generator& self) {
                     nb::list parts;
                     for (const auto& [tag, part] : self.info().processes)
                       parts.append(nb::make_tuple(tag, part.value, part.error));
                     return parts;
                   })
      .def_prop_ro("variations",
                   [](const Generator& self) {
                     nb::list all;
                     for (const generate::Variation& v : self.info().variations)
                       all.append(nb::make_tuple(
                           v.renormalisation_factor, v.factorisation_factor, v.emission_factor,
                           v.pdf_id > 0 || v.pdf.empty() ? std::to_string(v.pdf_id)
                                                         : v.pdf_set + "/" + std::to_string(v.pdf_member),
                           v.point));
                     return all;
                   })
      .def("events", make_events)
      .def("write", write_events)
      .def("save_gridpack", [](const Generator& self, const Path& file) {
        run([&](Progress&) {
          io::OutputFile pack(file);
          pack.write(self.gridpack());
          pack.commit();
        });
      });
}

class PdfOnDevice {
 public:
  PdfOnDevice(const Device& device, const generate::PdfGrid& grid)
      : queue_(device.queue()), pdf_(queue_, grid), coupling_(queue_, grid.alpha_s) {
    queue_.wait();
  }

  /// With no flavour, alpha_s.
  void evaluate(QueuePool& queues, std::optional<int> pdg, const Input<double>& x, const Input<double>& q,
                const Output<double>& values) const {
    run([&](Progress&) {
      queues.lend([&](compute::Queue& queue) {
        const auto fractions = queue.upload(span_of(x)), scales = queue.upload(span_of(q));
        const compute::Matrix<double> result(queue, values.size(), 1);
        pdg ? pdf_(queue, {&*pdg, 1}, fractions, scales, result) : coupling_(queue, scales, result[0]);
        queue.download(result[0], span_of(values));
      });
    });
  }

 private:
  compute::Queue queue_;
  generate::Pdf pdf_;
  generate::StrongCoupling coupling_;
};

}  // namespace

void bind_generate(nb::module_& module) {
  bind_generator_config(module);
  bind_amplitude(module);
  bind_generator(module);
  module.def("widths", widths);
  nb::class_<PdfOnDevice>(module, "Pdf")
      .def("__init__",
           [](PdfOnDevice* self, const QueuePool& queues, const std::string& name) {
             run([&](Progress&) {
               const generate::PdfSet set(name);
               new (self) PdfOnDevice(queues.device(), set.read(set.chosen_member()));
             });
           })
      .def("evaluate", &PdfOnDevice::evaluate);
}

}  // namespace femto::python
