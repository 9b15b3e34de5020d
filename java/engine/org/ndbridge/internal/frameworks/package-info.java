/** What the artifacts for LangChain4j and Spring AI have in common. */
package org.ndbridge.internal.frameworks;
