package ai.djl.paddlepaddle.engine;

import ai.djl.BaseModel;

/** What programs for DJL's removed Paddle engine cast models to. Every ndbridge model is one. */
public abstract class PpModel extends BaseModel {

    /**
     * Only the engine makes models.
     *
     * @param name the model's name
     */
    protected PpModel(String name) {
        super(name);
    }
}
