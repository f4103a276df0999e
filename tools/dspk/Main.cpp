#include "lib/commands/Commands.h"

int main(int argc, char **argv) {
  return dspk::cli::runCommandLine(argc, argv);
}
