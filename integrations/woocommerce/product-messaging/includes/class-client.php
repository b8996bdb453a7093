<?php

namespace ProductMessaging;

/**
 * The requests to the server. Each throws Request_Failed unless the server itself has answered it.
 */
final class Client {
	private Connection $connection;

	public function __construct( Connection $connection ) {
		$this->connection = $connection;
	}

	/**
	 * Order data comes from any plugin, in any encoding.
	 */
	public static function json( array $data ): string {
		return json_encode( $data, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES );
	}

	public function post_rows( array $rows ): void {
		$this->request( 'rows', array( 'rows' => $rows ), 'results', 30 );
	}

	public function post_heartbeat( array $state ): array {
		return $this->request( 'heartbeat', $state, 'source', 10 );
	}

	/**
	 * @return array What the server asks for next.
	 */
	public function post_batch( array $batch ): array {
		return $this->request( 'batches', $batch, 'requests', 30 )['requests'];
	}

	public function get_emails( int $order_id ): array {
		return $this->request( "orders/$order_id/emails", null, 'emails', 3 );
	}

	private function request( string $path, ?array $body, string $expected_key, int $timeout ): array {
		if ( $this->connection->is_from_another_site() ) {
			throw new Request_Failed( __( 'The address of this shop has changed, so it may be a copy and sends nothing. If it is the live shop, paste the connection code again.', 'product-messaging' ) );
		}
		// Not wp_safe_remote_request(), which refuses a server in the shop's own network.
		$reply = wp_remote_request(
			"{$this->connection->url}/api/v1/package/$path",
			array(
				'method'      => null === $body ? 'GET' : 'POST',
				'body'        => null === $body ? null : self::json( $body ),
				'timeout'     => $timeout,
				'redirection' => 0,
				'headers'     => array(
					'Authorization'   => "Bearer {$this->connection->secret}",
					'Content-Type'    => 'application/json',
					'Accept-Language' => strtok( determine_locale(), '_' ),
				),
			)
		);
		if ( is_wp_error( $reply ) ) {
			/* translators: %s: the network's error */
			throw new Request_Failed( sprintf( __( 'Product Messaging could not be reached: %s', 'product-messaging' ), $reply->get_error_message() ) );
		}

		$status = (int) wp_remote_retrieve_response_code( $reply );
		$answer = json_decode( wp_remote_retrieve_body( $reply ), true );
		// A maintenance page may answer with 200 too.
		if ( 200 === $status && is_array( $answer[ $expected_key ] ?? null ) ) {
			return $answer;
		}
		/* translators: %d: an HTTP status */
		$unknown = sprintf( __( 'The answer (HTTP %d) did not come from Product Messaging. Check its address, and any proxy in front of it.', 'product-messaging' ), $status );
		throw new Request_Failed( is_string( $answer['detail'] ?? null ) ? $answer['detail'] : $unknown, $status );
	}
}
