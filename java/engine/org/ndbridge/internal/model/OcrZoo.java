package org.ndbridge.internal.model;

import ai.djl.MalformedModelException;
import ai.djl.paddlepaddle.engine.PpEngine;
import ai.djl.repository.Repository;
import ai.djl.repository.zoo.BaseModelLoader;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ModelLoader;
import ai.djl.repository.zoo.ModelNotFoundException;
import ai.djl.repository.zoo.ModelZoo;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.repository.zoo.ZooProvider;

import org.ndbridge.internal.host.Names;
import org.ndbridge.ocr.Document;
import org.ndbridge.ocr.Pages;

import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** Gives OCR's default models to a Criteria that asks for a document, and names no model. */
public final class OcrZoo extends ModelZoo implements ZooProvider {

    private static final String URL = "ocr://small";

    /** Called by DJL's service loader. */
    public OcrZoo() {}

    @Override
    public ModelZoo getModelZoo() {
        return this;
    }

    @Override
    public String getGroupId() {
        return "org.ndbridge.ocr";
    }

    @Override
    public Set<String> getSupportedEngines() {
        return Set.of(Names.OWN, PpEngine.ENGINE_NAME);
    }

    @Override
    public Collection<ModelLoader> getModelLoaders() {
        return List.of(new Loader());
    }

    private static final class Loader extends BaseModelLoader {

        Loader() {
            super(Repository.newInstance("ocr", URL).getResources().get(0));
        }

        @Override
        public <I, O> ZooModel<I, O> loadModel(Criteria<I, O> criteria)
                throws IOException, ModelNotFoundException, MalformedModelException {
            if (!List.of(Document.class, Pages.class).contains(criteria.getOutputClass())) {
                throw new ModelNotFoundException("No model with these types was found");
            }
            return super.loadModel(criteria);
        }
    }
}
