// Opens plug-ins as their hosts do, and exits with 0 if each runs the model.
//
// Usage: plugin_host MODEL STEP...
//   local:LIBRARY, global:LIBRARY   opens it, and calls its plugin_run if it has one
//   close                           closes every library, after which no worker may be left
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { kMostLibraries = 16 };

static int thread_count(void) {
  int count = 0;
  DIR* tasks = opendir("/proc/self/task");
  for (const struct dirent* task; (task = readdir(tasks)) != NULL;) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static int fail(const char* step, const char* reason) {
  fprintf(stderr, "%s: %s\n", step, reason);
  return 1;
}

int main(int argc, char** argv) {
  void* libraries[kMostLibraries];
  int open = 0;
  for (int i = 2; i < argc && open < kMostLibraries; ++i) {
    const char* step = argv[i];
    if (strcmp(step, "close") == 0) {
      while (open > 0) dlclose(libraries[--open]);
      // A thread that has been joined can stay listed for a moment.
      for (int tries = 0; thread_count() > 1; ++tries) {
        if (tries == 100000) return fail(step, "threads are left");
      }
      continue;
    }
    void* library =
        dlopen(strchr(step, ':') + 1, RTLD_NOW | (step[0] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL));
    if (library == NULL) return fail(step, dlerror());
    libraries[open++] = library;
    int (*run)(const char*) = (int (*)(const char*))dlsym(library, "plugin_run");
    if (run != NULL && run(argv[1]) != 0) return fail(step, "the plug-in failed");
  }
  return 0;
}
