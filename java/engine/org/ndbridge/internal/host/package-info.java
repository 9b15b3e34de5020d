/** Finding, building and starting Python. Not part of the public API. */
package org.ndbridge.internal.host;
