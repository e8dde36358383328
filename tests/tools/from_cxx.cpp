// Uses every public header from C++ and links against the shared library.
#include <walktop/api.h>
#include <walktop/attribution.h>
#include <walktop/gate.h>
#include <walktop/probe.h>
#include <walktop/recorder.h>
#include <walktop/trace.h>
#include <walktop/walk.h>

#include <cstdio>

int main()
{
    walktop_profiler *profiler = walktop_profiler_create();
    walktop_recorder *recorder = nullptr;
    if (!profiler || walktop_recorder_start(&recorder, profiler, "cxx.trace", 1, nullptr) != 0 ||
        walktop_attach_worker(profiler, 0) != 0)
        return 1;
    {
        WALKTOP_SCOPED_GUARD(WALKTOP_REASON_NETWORK);
        WALKTOP_SCOPED_OPERATOR(0);
        WALKTOP_SCOPED_STEP(0);
        std::printf("%s %s %s\n", walktop_version(), walktop_reason_name(walktop_current_reason()),
                    walktop_trace_kind_name(WALKTOP_TRACE_ENTER));
        WALKTOP_SCOPED_BLOCKING(WALKTOP_REASON_STORAGE_READ);
    }
    walktop_detach();
    walktop_gate_destroy(walktop_gate_create("cxx", 1));
    int error = walktop_recorder_finish(recorder);
    walktop_profiler_destroy(profiler);
    return error != 0;
}
