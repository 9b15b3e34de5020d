/* The part of the JDK's headers that differs between platforms. With this in its place, the jni.h
 * of any JDK serves for all four. */
#ifndef NDBRIDGE_JNI_MD_H
#define NDBRIDGE_JNI_MD_H

#include <stdint.h>

#ifdef _WIN32
#define JNIEXPORT __declspec(dllexport)
#else
#define JNIEXPORT __attribute__((visibility("default")))
#endif
#define JNIIMPORT JNIEXPORT
#define JNICALL

typedef int8_t jbyte;
typedef int32_t jint;
typedef int64_t jlong;

#endif
