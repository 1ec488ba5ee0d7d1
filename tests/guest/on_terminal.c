// on_terminal TEXT COMMAND...: runs the command on a terminal and copies what it shows, then
// presses q once TEXT has appeared. Ends with the command's status.
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static char shown[1 << 20];
  const struct winsize size = {.ws_row = 30, .ws_col = 100};
  int terminal = -1;
  const pid_t child = argc > 2 ? forkpty(&terminal, NULL, NULL, &size) : -1;
  if (child == 0) execvp(argv[2], argv + 2);
  if (child <= 0) return 127;

  size_t used = 0;
  int has_pressed = 0;
  for (ssize_t count = 0; (count = read(terminal, shown + used, sizeof shown - 1 - used)) > 0;) {
    used += count;
    if (!has_pressed && strstr(shown, argv[1]) != NULL) has_pressed = write(terminal, "q", 1) == 1;
  }
  fputs(shown, stdout);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128;
}
