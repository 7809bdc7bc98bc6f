#!/bin/sh
# In the guest: Vulkan compute, a textured scene, and OpenGL ES through Zink.
russet=$1 compute=$2 piglit=$3
[ -z "${LD_PRELOAD-}" ]
[ "$(basename "$(readlink /sys/class/drm/renderD128/device/driver)")" = russet_gpu ]
"$compute"
"$russet" demo --gpu hardware --size 320x160 -o guest.png
export EGL_PLATFORM=surfaceless PIGLIT_PLATFORM=surfaceless_egl
eglinfo -B -p surfaceless -a gles
"$piglit/bin/shader_runner_gles3" texture.shader_test -auto -fbo
