// The least test of OpenGL ES: draws one triangle, and checks a pixel inside it and one outside.

#include <stdio.h>
#include <string.h>

#include <EGL/egl.h>
#include <GLES2/gl2.h>

enum { SIDE_PX = 256 };

static void attach(GLuint program, GLenum stage, const char *source)
{
	GLuint shader = glCreateShader(stage);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
}

static int pixel_is(int x, int y, const char *expected)
{
	char pixel[4];

	glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
	return memcmp(pixel, expected, 3) == 0;
}

int main(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, SIDE_PX, EGL_HEIGHT, SIDE_PX, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };
	static const GLfloat corners[] = { -1, -1, 1, -1, -1, 1 };
	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLConfig config;
	EGLint count;

	if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		return 2;
	EGLSurface surface = eglCreatePbufferSurface(display, config, size);
	if (!eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, EGL_NO_CONTEXT, version)))
		return 2;
	printf("Renderer: %s\n", glGetString(GL_RENDERER));

	GLuint program = glCreateProgram();
	attach(program, GL_VERTEX_SHADER, "attribute vec4 corner; void main() { gl_Position = corner; }");
	attach(program, GL_FRAGMENT_SHADER, "void main() { gl_FragColor = vec4(0, 1, 0, 1); }");
	glLinkProgram(program);
	glUseProgram(program);
	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
	glEnableVertexAttribArray(0);
	glClear(GL_COLOR_BUFFER_BIT);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	return !(pixel_is(8, 8, "\0\xff\0") && pixel_is(SIDE_PX - 8, SIDE_PX - 8, "\0\0\0"));
}
