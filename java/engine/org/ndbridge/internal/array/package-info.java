/** DJL's arrays and managers. Not part of the public API. */
package org.ndbridge.internal.array;
