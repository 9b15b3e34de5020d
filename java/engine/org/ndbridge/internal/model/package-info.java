/** DJL's models and blocks. Not part of the public API. */
package org.ndbridge.internal.model;
