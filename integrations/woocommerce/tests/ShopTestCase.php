<?php

use PHPUnit\Framework\TestCase;

/**
 * A connected shop, and a server that notes what it accepts.
 */
abstract class ShopTestCase extends TestCase {
	protected array $accepted = array();
	protected array $requests = array();
	/** Given a request's path and body, it may return a reply in place of the server's. */
	protected ?Closure $trouble = null;

	protected static function code( array $values = array() ): string {
		$values += array(
			'url'    => 'https://pm.example',
			'source' => 'shop',
			'kind'   => 'woocommerce',
			'secret' => 'a secret ???>>>',
		);
		return 'pm1.' . rtrim( strtr( base64_encode( json_encode( $values ) ), '+/', '-_' ), '=' );
	}

	protected function setUp(): void {
		Shop::open( self::code() );
		Shop::$server = fn( $path, $body ) => ( $this->trouble ? ( $this->trouble )( $path, $body ) : null ) ?: $this->accept( $path, $body );
	}

	protected function sent_orders(): array {
		return array_column( array_merge( ...array_column( $this->accepted['rows'] ?? array(), 'rows' ) ), 'data' );
	}

	protected function sent_ids(): array {
		return array_column( $this->sent_orders(), 'id' );
	}

	private function accept( string $path, array $body ): array {
		$this->accepted[ $path ][] = $body;
		if ( 'batches' === $path ) {
			$this->requests = $body['done'] ? array() : array( array( 'after' => $body['last'] ) + $this->requests[0] );
		}
		$answer = array_fill_keys( array( 'results', 'source' ), array() ) + array( 'requests' => $this->requests );
		return array( 200, json_encode( $answer ) );
	}
}
