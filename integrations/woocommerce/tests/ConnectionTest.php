<?php

use ProductMessaging\Connection;
use ProductMessaging\Status;

require_once __DIR__ . '/ShopTestCase.php';

final class ConnectionTest extends ShopTestCase {
	public function test_a_code_may_be_wrapped_and_padded(): void {
		$connection = Connection::from_code( "\u{FEFF} " . chunk_split( self::code(), 20, "\r\n\u{A0}" ) );
		$this->assertSame( array( 'https://pm.example', 'a secret ???>>>' ), array( $connection->url, $connection->secret ) );
	}

	/**
	 * @dataProvider wrong_codes
	 */
	public function test_a_wrong_code_is_refused_with_the_reason( string $code, string $reason = 'not a connection code' ): void {
		$this->expectExceptionMessage( $reason );
		Connection::from_code( $code );
	}

	public static function wrong_codes(): array {
		return array(
			'words'            => array( 'hello' ),
			'not UTF-8'        => array( "pm1.\xff" ),
			'cut off'          => array( substr( self::code(), 0, -9 ) ),
			'no secret'        => array( self::code( array( 'secret' => '' ) ) ),
			'not a text'       => array( self::code( array( 'url' => array() ) ) ),
			'not a web server' => array( self::code( array( 'url' => 'javascript:1' ) ) ),
			'for Magento'      => array( self::code( array( 'kind' => 'magento' ) ), 'another platform' ),
		);
	}

	public function test_a_copy_of_the_shop_sends_nothing_until_the_code_is_pasted_again(): void {
		update_option( 'siteurl', 'https://staging.shop.example' );
		Shop::place( 100 );
		Shop::run_scheduler();
		$this->assertSame( array(), $this->accepted );
		$this->assertStringContainsString( 'may be a copy', Status::last_error()['message'] );

		Connection::from_code( self::code() )->store();
		Shop::run_scheduler();
		$this->assertSame( array( 100 ), $this->sent_ids() );
	}
}
