package example;

import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;

/** Tells a client that a model was too slow or too busy. Spring matches an exception's causes. */
@RestControllerAdvice
public class Overload {

    @ExceptionHandler(TimeoutException.class)
    ProblemDetail tooSlow(TimeoutException error) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.GATEWAY_TIMEOUT, error.getMessage());
    }

    @ExceptionHandler(RejectedExecutionException.class)
    ProblemDetail tooBusy(RejectedExecutionException error) {
        return ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, error.getMessage());
    }
}
