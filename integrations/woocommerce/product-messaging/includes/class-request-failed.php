<?php

namespace ProductMessaging;

use RuntimeException;

/**
 * Its code is the HTTP status, or 0 if there was no answer.
 */
final class Request_Failed extends RuntimeException {
	/**
	 * Whether other content might get through.
	 */
	public function blames_the_content(): bool {
		return in_array( $this->getCode(), array( 400, 413, 422, 500 ), true );
	}
}
