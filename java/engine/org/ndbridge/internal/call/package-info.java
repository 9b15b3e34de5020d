/** Calls into Python, and the memory that crosses with them. Not part of the public API. */
package org.ndbridge.internal.call;
