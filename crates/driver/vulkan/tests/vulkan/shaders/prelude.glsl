#version 460
#extension GL_ARB_shader_stencil_export : enable
#extension GL_ARB_shader_viewport_layer_array : enable
#extension GL_EXT_buffer_reference2 : enable
#extension GL_EXT_debug_printf : enable
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_EXT_multiview : enable
#extension GL_EXT_null_initializer : enable
#extension GL_EXT_samplerless_texture_functions : enable
#extension GL_EXT_scalar_block_layout : enable
#extension GL_EXT_shader_16bit_storage : enable
#extension GL_EXT_shader_8bit_storage : enable
#extension GL_EXT_shader_image_load_formatted : enable
#extension GL_EXT_spirv_intrinsics : enable
#extension GL_EXT_terminate_invocation : enable
#extension GL_EXT_texture_shadow_lod : enable
#extension GL_KHR_memory_scope_semantics : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#extension GL_KHR_shader_subgroup_vote : enable

#define IN(n) layout(location = n) in
#define OUT(n) layout(location = n) out
#define AT(n) layout(binding = n)
#define RESULTS(type) layout(binding = 0, scalar) buffer Results { type results[]; };
// A corner of a triangle that covers the viewport.
#define COVER(z) vec4((gl_VertexIndex % 3 & 1) * 4 - 1, (gl_VertexIndex % 3 & 2) * 2 - 1, z, 1)
// A place in a target of 8 by 8 pixels.
#define PLACE(x, y) vec4(vec2(x, y) / 4 - 1, 0, 1)
#line 1
