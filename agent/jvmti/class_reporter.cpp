#include "agent/jvmti/class_reporter.h"

#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include "agent/jvmti/java_names.h"
#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {
namespace {

// An agent may redefine thousands of classes at once, and each look reads all that are awaited.
constexpr uint64_t kLookIntervalNs = 20'000'000;
// A batch takes effect all at once, after its last hook. If it has not by then, it has failed.
constexpr uint64_t kLongestRedefinitionNs = 60'000'000'000;

}  // namespace

// The memory that writing classes needs, for one thread and one event.
class ClassReporter::Writer {
 public:
  explicit Writer(const ClassReporter& owner)
      : owner_(owner), jvmti_(owner.vm_.jvmti), reader_(owner.vm_.fields) {}

  hotspot::ClassReader& reader() { return reader_; }

  std::optional<hotspot::VmClass> find(jclass local) {
    // The search fails while a collector moves the object. Each call to the JVM waits for that.
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (!read_signature(local)) break;
      if (const auto found = reader_.find(local, signature_)) return found;
    }
    return std::nullopt;
  }

  bool write(jclass local, uint64_t since_ns) {
    const std::optional<hotspot::VmClass> found = find(local);
    return found && write_methods(local, *found, since_ns);
  }

  void write_redefined(jclass global, const hotspot::VmClass& now, uint64_t since_ns) {
    if (read_signature(global)) write_methods(global, now, since_ns);
  }

 private:
  bool read_signature(jclass of) {
    JvmtiResult<char> signature(jvmti_);
    if (!signature.keep_if(jvmti_->GetClassSignature(of, signature.out(), nullptr))) return false;
    signature_ = signature.get();
    return true;
  }

  bool write_methods(jclass of, const hotspot::VmClass& found, uint64_t since_ns) {
    if (!reader_.read_methods(found)) return false;
    const std::vector<hotspot::VmMethod>& methods = reader_.methods();
    if (methods.empty()) return true;

    JvmtiResult<char> file(jvmti_);
    const bool has_file =
        owner_.with_lines_ && file.keep_if(jvmti_->GetSourceFileName(of, file.out()));
    const std::string path = has_file ? source_path(signature_, file.get()) : "";
    const std::optional<Smap> smap =
        Smap::parse(has_file ? read_smap_text(jvmti_, owner_.vm_.smap_access, of, path) : "", path);

    names_.resize(methods.size());
    entries_.resize(methods.size());
    rows_.clear();
    for (size_t i = 0; i < methods.size(); ++i) {
      const hotspot::VmMethod& method = methods[i];
      names_[i] = method_name(signature_, method.name, method.descriptor);
      entries_[i] = {method.address,
                     method.bytecode_address,
                     method.bytecode_size,
                     method.is_native ? OP_METHOD_NATIVE : 0,
                     names_[i].c_str(),
                     has_file ? path.c_str() : nullptr,
                     nullptr,
                     has_file ? add_rows(method, smap) : 0};
    }
    const op_bytecode_line* rows = rows_.data();
    for (op_interpreted_method& entry : entries_) {
      entry.lines = rows;
      rows += entry.line_count;
    }
    owner_.recorder_.write_methods(entries_, since_ns);
    return true;
  }

  // Returns their number.
  size_t add_rows(const hotspot::VmMethod& method, const std::optional<Smap>& smap) {
    const size_t first = rows_.size();
    bool valid = hotspot::decode_line_table(method.line_table, owner_.vm_.jdk_version, rows_);
    for (op_bytecode_line& row : std::span(rows_).subspan(first)) {
      valid &= row.offset < method.bytecode_size && row.line <= UINT16_MAX;
      if (!smap) continue;
      const Smap::Position position = smap->map(row.line);
      row = {row.offset, position.line, position.file};
    }
    if (!valid) rows_.resize(first);
    return rows_.size() - first;
  }

  const ClassReporter& owner_;
  jvmtiEnv* jvmti_;
  hotspot::ClassReader reader_;
  std::string signature_;  // of the class in hand
  std::vector<std::string> names_;
  std::vector<op_interpreted_method> entries_;
  std::vector<op_bytecode_line> rows_;
};

bool ClassReporter::start(JNIEnv* jni, bool with_lines, uint64_t since_ns) {
  with_lines_ = with_lines;
  running_ = true;
  // -Xcheck:jni counts local references at each JNI call, so none is made while this frame is full.
  const LocalFrame frame(jni, 1);
  JvmtiResult<jclass> classes(vm_.jvmti);
  jint count = 0;
  if (!frame || !classes.keep_if(vm_.jvmti->GetLoadedClasses(&count, classes.out()))) return false;
  Writer writer(*this);
  size_t written = 0;
  size_t failed = 0;
  for (jclass each : std::span(classes.get(), count)) {
    jint status = 0;
    if (!recorder_.has_room()) return true;
    if (vm_.jvmti->GetClassStatus(each, &status) == JVMTI_ERROR_NONE &&
        (status & JVMTI_CLASS_STATUS_PREPARED) != 0) {
      ++(writer.write(each, since_ns) ? written : failed);
    }
  }
  return written > failed;
}

void ClassReporter::stop(JNIEnv* jni) {
  {
    const std::lock_guard lock(mutex_);
    running_ = false;
  }
  finish_redefinitions(jni, true);
}

// Reading needs two file descriptors. A class that is missing for want of them may lie where an
// unloaded one did, and would get that one's names.
void ClassReporter::note_unread_class() {
  if (running_ && (errno == EMFILE || errno == ENFILE)) recorder_.count_lost(errno);
}

void ClassReporter::report_prepared(jclass local) {
  if (!recorder_.has_room()) return;
  // Another thread may be running the class's code already.
  const uint64_t now_ns = agent::monotonic_ns();
  errno = 0;
  if (!Writer(*this).write(local, now_ns)) note_unread_class();
}

void ClassReporter::expect_redefinition(JNIEnv* jni, jclass local) {
  if (!recorder_.has_room()) return;
  Writer writer(*this);
  errno = 0;
  const std::optional<hotspot::VmClass> found = writer.find(local);
  if (!found) return note_unread_class();
  auto* const global = static_cast<jclass>(jni->NewGlobalRef(local));
  if (global == nullptr) return;
  last_hook_ns_ = agent::monotonic_ns();
  Redefinition earlier{global, found->methods, last_hook_ns_};
  // After stop() nothing would release the reference, so it is not kept.
  if (const std::lock_guard lock(mutex_); running_) {
    std::swap(earlier, redefinitions_[found->klass]);
    awaits_redefinitions_ = true;
  }
  // This is the last chance to see the version that is about to be replaced.
  if (earlier.global == nullptr) return;
  if (earlier.old_methods != found->methods)
    writer.write_redefined(local, *found, earlier.since_ns);
  jni->DeleteGlobalRef(earlier.global);
}

void ClassReporter::report_redefined(JNIEnv* jni) {
  const uint64_t now_ns = agent::monotonic_ns();
  if (now_ns < next_look_ns_) return;
  next_look_ns_ = now_ns + kLookIntervalNs;
  finish_redefinitions(jni, now_ns > last_hook_ns_ + kLongestRedefinitionNs);
}

void ClassReporter::finish_redefinitions(JNIEnv* jni, bool give_up) {
  Writer writer(*this);
  std::vector<std::pair<hotspot::VmClass, Redefinition>> finished;
  {
    const std::lock_guard lock(mutex_);
    std::vector<hotspot::VmClass> classes;
    classes.reserve(redefinitions_.size());
    for (const auto& [klass, awaited] : redefinitions_)
      classes.push_back({klass, awaited.old_methods});
    if (!classes.empty()) writer.reader().refresh(classes);
    for (const hotspot::VmClass& now : classes) {
      const Redefinition& awaited = redefinitions_[now.klass];
      if (now.methods == awaited.old_methods && !give_up) continue;
      finished.emplace_back(now, awaited);
      redefinitions_.erase(now.klass);
    }
    awaits_redefinitions_ = !redefinitions_.empty();
  }
  for (const auto& [now, awaited] : finished) {
    if (now.methods != awaited.old_methods)
      writer.write_redefined(awaited.global, now, awaited.since_ns);
    jni->DeleteGlobalRef(awaited.global);
  }
}

}  // namespace jitagent::jvmti
