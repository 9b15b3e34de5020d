/** Crash-regression tests with JUnit 5, for ndbridge or any other DJL engine. */
package org.ndbridge.junit;
