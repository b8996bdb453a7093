<?php

namespace ProductMessaging;

use Throwable;

/**
 * What the plugin remembers between runs: the last heartbeat, the pause after a failure, and the last error.
 */
final class Status {
	private const CONTACT = 'product_messaging_contact';
	private const PAUSE   = 'product_messaging_pause';
	private const ERROR   = 'product_messaging_error';

	/**
	 * @return array{at?: int, source?: array, failed?: bool} `at` and `source` are of the last heartbeat that was answered.
	 */
	public static function contact(): array {
		return get_option( self::CONTACT, array() );
	}

	public static function note_contact( array $source ): void {
		$contact = array(
			'at'     => time(),
			'source' => $source,
		);
		update_option( self::CONTACT, $contact, false );
	}

	public static function note_no_contact(): void {
		update_option( self::CONTACT, array( 'failed' => true ) + self::contact(), false );
	}

	public static function is_paused(): bool {
		return time() < ( get_option( self::PAUSE )['until'] ?? 0 );
	}

	/**
	 * For 1, 2, 4, and from then on 5 minutes.
	 */
	public static function pause(): void {
		$seconds = min( 2 * ( get_option( self::PAUSE )['seconds'] ?? 30 ), 5 * MINUTE_IN_SECONDS );
		$until   = time() + $seconds;
		update_option( self::PAUSE, compact( 'seconds', 'until' ), false );
	}

	public static function end_pause(): void {
		delete_option( self::PAUSE );
	}

	/**
	 * @return array{at: int, message: string}|null
	 */
	public static function last_error(): ?array {
		return get_option( self::ERROR, null );
	}

	public static function note_error( Throwable $error, string $about = '' ): void {
		// Another plugin's message may quote a buyer's address.
		$message = preg_replace( '/\S+@\S+/', '…', ( $about ? "$about: " : '' ) . $error->getMessage() );
		$at      = time();
		try {
			update_option( self::ERROR, compact( 'at', 'message' ), false );
			wc_get_logger()->error( "$message ({$error->getFile()}:{$error->getLine()})", array( 'source' => 'product-messaging' ) );
		} catch ( Throwable $unlogged ) {
			error_log( "Product Messaging: $message" );
		}
	}

	public static function forget(): void {
		array_map( 'delete_option', array( self::CONTACT, self::PAUSE, self::ERROR ) );
	}
}
