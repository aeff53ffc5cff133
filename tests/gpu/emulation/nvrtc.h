// The host's compiler stands in for NVRTC.
#pragma once

#include <cstddef>

enum nvrtcResult { NVRTC_SUCCESS, NVRTC_ERROR_COMPILATION };
using nvrtcProgram = struct EmulatedProgram*;

// compiler.cpp
const char* nvrtcGetErrorString(nvrtcResult status);
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int headers, const char* const* texts, const char* const* names);
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code);
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program);
