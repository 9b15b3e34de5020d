package org.ndbridge.internal.model;

import ai.djl.repository.AbstractRepository;
import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;

import org.slf4j.LoggerFactory;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.net.URI;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;

/** The ways to DJL's own repositories, to which no public one is left once we take their scheme. */
final class DjlRepositories {

    private DjlRepositories() {}

    /** Returns, by scheme, a function from a name and a URI to the repository that DJL makes. */
    static Map<String, BiFunction<String, URI, Repository>> find() {
        Map<String, BiFunction<String, URI, Repository>> found = new HashMap<>();
        try {
            found.put("file", factory("LocalRepositoryFactory")::newInstance);
            found.put("jar", factory("JarRepositoryFactory")::newInstance);
            Field address = AbstractRepository.class.getDeclaredField("uri");
            address.setAccessible(true);
            found.put("http", (name, uri) -> remote(name, uri, address));
            found.put("https", found.get("http"));
        } catch (ReflectiveOperationException | RuntimeException e) {
            LoggerFactory.getLogger(DjlRepositories.class)
                    .warn("With this DJL, name PythonTranslatorFactory in a Criteria", e);
        }
        return found;
    }

    private static RepositoryFactory factory(String name) throws ReflectiveOperationException {
        String type = "ai.djl.repository.RepositoryFactoryImpl$" + name;
        Constructor<?> constructor =
                Class.forName(type, true, Repository.class.getClassLoader())
                        .getDeclaredConstructor();
        constructor.setAccessible(true);
        return (RepositoryFactory) constructor.newInstance();
    }

    /**
     * DJL has no factory for the web: it serves any scheme that has none, such as ours in capitals.
     * The scheme is then put back, because the model's place in the cache depends on it.
     */
    private static Repository remote(String name, URI uri, Field address) {
        String capitals = uri.getScheme().toUpperCase(Locale.ROOT);
        Repository repository =
                Repository.newInstance(
                        name, capitals + uri.toString().substring(capitals.length()));
        String chosen =
                repository.getBaseUri().toString().replaceFirst("^" + capitals, uri.getScheme());
        try {
            address.set(repository, URI.create(chosen));
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
        return repository;
    }
}
