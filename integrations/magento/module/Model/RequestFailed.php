<?php

declare(strict_types=1);

namespace ProductMessaging\Connector\Model;

use RuntimeException;

/**
 * Its code is the HTTP status, or 0 if there was no answer.
 */
class RequestFailed extends RuntimeException
{
    /**
     * Whether something in the request may be at fault, and not the connection.
     */
    public function blamesContent(): bool
    {
        return in_array($this->getCode(), [400, 413, 422, 500], true);
    }
}
