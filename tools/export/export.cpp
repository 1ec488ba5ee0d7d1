#include "tools/export/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/base/output_file.h"
#include "tools/base/text.h"
#include "tools/export/encoders.h"
#include "tools/export/formats.h"
#include "tools/export/source_path.h"

namespace jitagent::exporter {
namespace {

struct FormatTraits {
  std::string_view name;
  std::string_view extensions[3];  // the usual one first
  profile::Detail detail;
  void (*write)(const profile::Profile&, const Options&, Sink&);
};

// In the order of Format.
constexpr FormatTraits kFormats[] = {
    {"html", {".html", ".htm", ".html.gz"}, profile::Detail::kLines, write_html},
    {"firefox", {".json.gz", ".json"}, profile::Detail::kAddresses, write_firefox},
    {"pprof", {".pb.gz", ".pprof"}, profile::Detail::kLines, write_pprof},
    {"folded", {".folded", ".collapsed", ".folded.gz"}, profile::Detail::kFunctions, write_folded},
};

const FormatTraits& traits_of(Format format) {
  return kFormats[static_cast<size_t>(format)];
}

bool is_gzipped(Format format, std::string_view path) {
  return format == Format::kPprof || lower_case(path).ends_with(".gz");
}

template <typename Write>
void write_output(Format format, const std::string& path, const Write& write) {
  OutputFile file(path);
  if (is_gzipped(format, path)) {
    GzipSink gzip(file);
    write(gzip);
    gzip.finish();
  } else {
    write(file);
  }
  file.commit();
}

}  // namespace

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const FormatTraits& traits : kFormats) names.emplace_back(traits.name);
  return names;
}

std::optional<Format> format_named(std::string_view name) {
  for (const FormatTraits& traits : kFormats) {
    if (traits.name == name) return static_cast<Format>(&traits - kFormats);
  }
  return std::nullopt;
}

std::optional<Format> format_for_path(std::string_view path) {
  for (const FormatTraits& traits : kFormats) {
    for (const std::string_view extension : traits.extensions) {
      if (!extension.empty() && lower_case(path).ends_with(extension))
        return format_named(traits.name);
    }
  }
  return std::nullopt;
}

std::string_view known_extensions() {
  return ".html (flame graph), .json.gz or .json (Firefox Profiler), .pb.gz (pprof) or .folded "
         "(collapsed stacks)";
}

std::string default_path(Format format) {
  return fmt::format("profile{}", traits_of(format).extensions[0]);
}

std::string viewing_hint(Format format, const std::string& path) {
  switch (format) {
    case Format::kHtml:
      return "Open it in a browser.";
    case Format::kFirefox:
      return "Load it at https://profiler.firefox.com.";
    case Format::kPprof:
      return fmt::format("View it with: go tool pprof -top {}", printable(path));
    case Format::kFolded:
      break;
  }
  return "Give it to flamegraph.pl, inferno or speedscope.";
}

void prepare_load(Format format, attribute::LoadOptions& load) {
  prepare_load({&format, 1}, load);
}

void prepare_load(std::span<const Format> formats, attribute::LoadOptions& load) {
  load.detail = profile::Detail::kFunctions;
  load.one_event = true;
  load.call_stacks = true;
  load.code_events = false;
  for (const Format format : formats) {
    load.detail = std::max(load.detail, traits_of(format).detail);
    load.code_events |= format == Format::kFirefox;
  }
}

void check_output(Format format, const std::string& path, const Options& options) {
  for (const std::string& root : options.source_paths) check_source_root(root);
  if (path == "-" && is_gzipped(format, path) && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a terminal cannot show compressed data",
                     "Name a file with -o, or use a pipe.");
  }
  // Opening a FIFO and closing it again would end its reader.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode)) {
    const OutputFile never_committed(path);
  }
}

bool warn_of_other_events(const profile::Profile& profile, const attribute::LoadOptions& load) {
  const std::vector<profile::Reason>& reasons = profile.diagnosis.skipped_reasons;
  const auto others = std::find_if(reasons.begin(), reasons.end(),
                                   [](auto& reason) { return reason.code == "other_event"; });
  if (others == reasons.end()) return false;
  // "cycles" names both cycles:u and cycles:k.
  const auto is_named = [&](const profile::Event& event) {
    return event.name.starts_with(load.events[0] + ':');
  };
  const std::string exported = sampled_event(profile).name;
  if (load.events.size() == 1 &&
      (load.events[0] == exported ||
       std::count_if(profile.events.begin(), profile.events.end(), is_named) <= 1)) {
    return false;
  }
  print_warning(fmt::format("a profile holds one event: this has {}, and leaves out {} of others",
                            exported, counted(others->samples, "sample")),
                "`jitagent report` lists them, and `jitagent export --event NAME` takes another.");
  return true;
}

void write_profile(const profile::Profile& profile, Format format, const std::string& path,
                   const Options& options) {
  write_output(format, path, [&](Sink& out) { traits_of(format).write(profile, options, out); });
}

void write_difference(const profile::Profile& before, const profile::Profile& after,
                      const std::string& path) {
  write_output(Format::kHtml, path, [&](Sink& out) { write_difference_html(before, after, out); });
}

}  // namespace jitagent::exporter
