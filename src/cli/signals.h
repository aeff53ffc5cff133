// What signals do to the weft program.
#pragma once

namespace weft::cli {

/// From now on SIGINT, SIGTERM and SIGHUP remove the program's temporary files before they end it,
/// and writing to a closed pipe is an error like any other.
void handleSignals();

/// From the first call on, those signals only make this return true, so that training can save,
/// and the server can finish its requests.
bool isAskedToStop();

/// The signal that asked for that, or 0.
int stopSignal();

/// Ends the program as SIGPIPE would have, if a reader of its output has gone.
void endIfOutputIsClosed();

}  // namespace weft::cli
