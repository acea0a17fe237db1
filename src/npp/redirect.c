// An auditing library (rtld-audit(7)) that hands the dynamic loader OPP's libraries in place of NVIDIA's NPP. The
// loader asks it before any search, so it also wins over DT_RPATH and over dlopen() of a full path, which
// LD_LIBRARY_PATH and LD_PRELOAD do not. OPP_NPP_PATH lists the drop-in's folders, and the first that has the library
// serves it.

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A copy, because programs that set their title overwrite their environment.
static char* folders;

/// Whether a file is named as one of NPP's libraries. If so, this cuts the name after its major version, if it has one.
static int cut_to_soname(char* name) {
  int end = 0;
  if (sscanf(name, "libnpp%*1[cis]%n", &end) == EOF || end == 0) return 0;
  char* rest = name + end + strspn(name + end, "abcdefghijklmnopqrstuvwxyz");
  if (strncmp(rest, ".so", 3) != 0) return 0;
  rest += 3;
  if (*rest == '.') rest[1 + strspn(rest + 1, "0123456789")] = '\0';
  return *rest == '.' || *rest == '\0';
}

unsigned int la_version(unsigned int version) {
  const char* given = getenv("OPP_NPP_PATH");
  folders = given != NULL ? strdup(given) : NULL;
  // The first version of the interface has all that is used here.
  return folders != NULL && version >= 1 ? 1 : 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it so.
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned int flag) {
  (void)cookie;
  // The loader holds a lock, and copies the result.
  static char path[PATH_MAX];
  char wanted[PATH_MAX];
  if (flag != LA_SER_ORIG || strncmp(basename(name), "libnpp", 6) != 0) return (char*)name;
  // A link such as libnppc.so tells its release only by where it leads.
  if (strchr(name, '/') == NULL || realpath(name, wanted) == NULL) snprintf(wanted, sizeof(wanted), "%s", name);
  char* soname = basename(wanted);
  if (!cut_to_soname(soname)) return (char*)name;

  for (const char* folder = folders; *folder != '\0'; folder += strspn(folder, ":")) {
    const int length = (int)strcspn(folder, ":");
    snprintf(path, sizeof(path), "%.*s/%s", length, folder, soname);
    if (access(path, F_OK) == 0) return path;
    folder += length;
  }
  fprintf(stderr,
          "opp: the program asks for %s, but OPP serves only NPP " OPP_SERVED_RELEASES
          ". Build the program for one of those, or run it without OPP.\n",
          soname);
  // No such file exists, so the program does not go on with NVIDIA's library unnoticed.
  return path;
}
