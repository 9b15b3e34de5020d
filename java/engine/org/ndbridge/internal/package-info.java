/** The engine's implementation. Nothing here is public API, whatever its modifiers. */
package org.ndbridge.internal;
