/** Models that run in this process, behind LangChain4j's interfaces. Threads may share each. */
package org.ndbridge.langchain4j;
