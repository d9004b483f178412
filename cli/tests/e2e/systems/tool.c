/* What the Windows jobs of the tests do, since Wine has few programs of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* Starts `tool MODE FILE` with no console and no ties to this process. */
static void start_detached(const char *mode, const char *file) {
  char line[1024];
  STARTUPINFOA startup = {.cb = sizeof startup};
  PROCESS_INFORMATION started;
  snprintf(line, sizeof line, "tool.exe %s %s", mode, file);
  if (!CreateProcessA(NULL, line, NULL, NULL, FALSE, DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP, NULL, NULL, &startup, &started))
    exit(99);
  if (!strcmp(mode, "orphan")) WaitForSingleObject(started.hProcess, INFINITE);
}

/* It gives up after ten minutes, so that a test which fails leaves nothing for long. */
static void wait_for(const char *file) {
  for (int tries = 0; tries < 12000 && GetFileAttributesA(file) == INVALID_FILE_ATTRIBUTES; tries++) Sleep(50);
}

int main(int count, char **words) {
  const char *mode = words[1], *argument = words[2];
  if (!strcmp(mode, "exit")) ExitProcess(strtoul(argument, NULL, 0));
  if (!strcmp(mode, "wait")) wait_for(argument);
  if (!strcmp(mode, "orphan")) start_detached("wait", argument);
  /* Leaves a grandchild whose parent has gone. */
  if (!strcmp(mode, "daemon")) start_detached("orphan", argument);
  if (!strcmp(mode, "show")) printf("%s=[%s]\n", argument, getenv(argument) ? getenv(argument) : "unset");
  /* Keeps every other process from a file, until a second one exists. */
  if (!strcmp(mode, "lock")) {
    if (CreateFileA(argument, GENERIC_READ, 0, NULL, OPEN_ALWAYS, 0, NULL) == INVALID_HANDLE_VALUE) return 99;
    puts("locked");
    fflush(stdout);
    wait_for(words[3]);
  }
  return 0;
}
