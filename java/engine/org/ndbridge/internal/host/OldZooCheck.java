package org.ndbridge.internal.host;

import ai.djl.repository.Repository;
import ai.djl.repository.RepositoryFactory;

import java.net.URI;
import java.util.Set;

/**
 * Says to remove the old Paddle model zoo, just before that fails without a word of why.
 *
 * <p>It fails before any engine is asked for. DJL's look-up of repository factories is the only
 * code of ours that runs earlier, whichever jar comes first. This factory serves no URL.
 */
public final class OldZooCheck implements RepositoryFactory {

    /** Called by DJL's service loader. */
    public OldZooCheck() {}

    @Override
    public Set<String> getSupportedScheme() {
        ClassPath.checkZoo();
        return Set.of();
    }

    @Override
    public Repository newInstance(String name, URI uri) {
        throw new UnsupportedOperationException("This factory has no scheme");
    }
}
